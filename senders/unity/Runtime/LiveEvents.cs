using System.IO;
using UnityEngine;

namespace InferenceEvents
{
    /// <summary>
    /// Tells a collector which models this game runs, and how they do. Use it from the main thread.
    /// Until <see cref="Start"/> is called, it looks at nothing, writes nothing and sends nothing.
    /// </summary>
    public static class LiveEvents
    {
        static Settings s_Settings;
        static Sender s_Sender;

        public static Settings Settings => s_Settings ??= new Settings
        {
            Game = Application.productName,
            Release = Application.version,
            Platform = Application.isEditor ? "editor" : NameOf(Application.platform),
            QueueFolder = Path.Combine(Application.persistentDataPath, "InferenceEvents"),
            HasThreads = Application.platform != RuntimePlatform.WebGLPlayer,
            Warn = message => Debug.LogWarning("InferenceEvents: " + message),
        };

        public static Sender Sender => s_Sender ??= SenderHost.Create(Settings);

        /// <summary>Turns it on. Call this at each launch, once the player has agreed.</summary>
        public static void Start(string url, string writeKey) => Sender.Start(url, writeKey);

        /// <summary>Turns it off, and deletes unsent events, also of earlier launches.</summary>
        public static void Stop() => Sender.Stop();

        /// <summary>Says that a behavior outside ML-Agents has loaded this model asset.</summary>
        public static void Report(
            string behavior, Object model, string device = null, int? agentCount = null)
        {
            if (ModelHashes.TryGet(model, out var fileSha256))
                Sender.Report(new Use(behavior, fileSha256, device, agentCount));
            else // What is measured from now on is not the earlier model's.
                s_Sender?.Withdraw(behavior);
        }

        /// <summary>One value for an episode or a match of the behavior's model.</summary>
        public static void Outcome(string behavior, string name, double value) =>
            s_Sender?.Outcome(behavior, name, value);

        public static void Outcome(string behavior, string name, bool value) =>
            Outcome(behavior, name, value ? 1 : 0);

        /// <summary>The same for the model that this agent of ML-Agents runs, if any.</summary>
        public static void Outcome(Component agent, string name, double value)
        {
            if (s_Sender != null && s_Sender.IsOn && AgentFinder.TryGetUse(agent, out var use))
                s_Sender.Outcome(use, name, value);
        }

        public static void Outcome(Component agent, string name, bool value) =>
            Outcome(agent, name, value ? 1 : 0);

        /// <summary>One run of the behavior's model. Leave out what you did not measure.</summary>
        public static void Decision(
            string behavior, double milliseconds, bool? isFinite = null,
            int? observationSize = null) =>
            s_Sender?.Decision(behavior, milliseconds, isFinite, observationSize);

        /// <summary>Times a <c>using</c> block as one decision.</summary>
        public static DecisionTimer TimeDecision(string behavior, int? observationSize = null) =>
            s_Sender?.TimeDecision(behavior, observationSize) ?? default;

        /// <summary>Without a model, a failure after loading is of the behavior's own.</summary>
        public static void Failure(
            string behavior, FailureReason reason, Object model = null, string device = null)
        {
            ModelHashes.TryGet(model, out var fileSha256);
            if (model != null)
                Sender.Failure(new Use(behavior, fileSha256, device), reason);
            else
                Sender.Failure(behavior, reason, device);
        }

        /// <summary>Makes summaries now and starts to send. It waits only for the disk.</summary>
        public static void Flush() => s_Sender?.Flush();

        // The Editor can keep static fields from one play to the next.
        [RuntimeInitializeOnLoadMethod(RuntimeInitializeLoadType.SubsystemRegistration)]
        static void Forget() => (s_Settings, s_Sender) = (null, null);

        // The same words as the other senders use.
        static string NameOf(RuntimePlatform platform) => platform switch
        {
            RuntimePlatform.OSXPlayer => "macos",
            RuntimePlatform.IPhonePlayer => "ios",
            RuntimePlatform.WebGLPlayer => "web",
            _ => platform.ToString().Replace("Player", "").ToLowerInvariant(),
        };
    }
}
