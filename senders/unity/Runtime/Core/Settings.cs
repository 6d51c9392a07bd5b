using System;
using System.Collections.Generic;

namespace InferenceEvents
{
    /// <summary>Set these before the sender starts. Labels may change at any time.</summary>
    public sealed class Settings
    {
        /// <summary>It leaves the device only as a hash.</summary>
        public string Game;
        public string Release;
        public string Platform;
        public string QueueFolder;
        /// <summary>Your own keys and values. An event gets those set at its time.</summary>
        public readonly Dictionary<string, string> Labels = new Dictionary<string, string>();
        /// <summary>How often summaries are sent, in real time.</summary>
        public double SummarySeconds = 180;
        public bool HasThreads = true;
        /// <summary>It may be called from any thread.</summary>
        public Action<string> Warn = message => { };
        public Func<DateTime> UtcNow = () => DateTime.UtcNow;
    }
}
