using System;

namespace InferenceEvents
{
    /// <summary>An agent that is set to run a model, whether or not that has loaded.</summary>
    public sealed class FoundAgent
    {
        /// <summary>It has no file if the agent has no model.</summary>
        public readonly Use Use;
        internal readonly bool HasActed, IsFinite = true;
        internal readonly Action Reload;

        /// <summary>
        /// The actions are the latest, and all 0 if it never got any. They are not kept.
        /// <paramref name="reload"/> gives it its model again, and throws if that does not load.
        /// </summary>
        public FoundAgent(
            Use use, ReadOnlySpan<float> continuous, ReadOnlySpan<int> discrete, Action reload)
        {
            (Use, Reload) = (use, reload);
            foreach (var action in continuous)
            {
                HasActed |= action != 0;
                IsFinite &= float.IsFinite(action);
            }
            foreach (var action in discrete)
                HasActed |= action != 0;
        }
    }
}
