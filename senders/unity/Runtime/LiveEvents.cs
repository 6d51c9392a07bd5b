using System.IO;
using UnityEngine;

namespace InferenceEvents
{
    /// <summary>
    /// Tells a collector which models this game runs. Use it from the main thread. Until
    /// <see cref="Start"/> is called, it looks at nothing, writes nothing and sends nothing.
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

        /// <summary>Says that a behavior outside ML-Agents runs this model asset now.</summary>
        public static void Report(
            string behavior, Object model, string device = null, int? agentCount = null)
        {
            if (ModelHashes.TryGet(model, out var fileSha256))
                Sender.Report(new Use(behavior, fileSha256, device, agentCount));
        }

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
