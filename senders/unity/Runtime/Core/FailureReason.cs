namespace InferenceEvents
{
    public enum FailureReason
    {
        /// <summary>The behavior needs a model, and has none.</summary>
        ModelMissing,
        /// <summary>The model is there, and the runtime refused it.</summary>
        LoadFailed,
        /// <summary>The model loaded, and running it failed.</summary>
        InferenceError,
        /// <summary>The game gave the model up for something else, such as a script.</summary>
        FellBack,
    }
}
