using System;
using System.Collections.Generic;
using System.Linq;

namespace InferenceEvents
{
    /// <summary>One event for each behavior, model and device, and one for each swap.</summary>
    sealed class Session
    {
        // A game that keeps swapping between two models would otherwise never stop sending.
        const int k_MaxRepeats = 5;

        readonly Settings m_Settings;
        readonly string m_Id = Guid.NewGuid().ToString("N");
        readonly Dictionary<string, HashSet<(string, string, string)>> m_InUse =
            new Dictionary<string, HashSet<(string, string, string)>>();
        readonly Dictionary<(string, string, string), int> m_SentCounts =
            new Dictionary<(string, string, string), int>();
        readonly HashSet<(string, string, FailureReason)> m_Failures =
            new HashSet<(string, string, FailureReason)>();

        public Session(Settings settings) => m_Settings = settings;

        /// <summary>The uses that need an event. Those of equal agents are added up.</summary>
        public IEnumerable<Use> News(IEnumerable<Use> uses)
        {
            foreach (var behavior in uses.GroupBy(use => use.Behavior))
            {
                m_InUse.TryGetValue(behavior.Key, out var before);
                foreach (var equal in behavior.GroupBy(use => use.Key))
                {
                    if (before != null && before.Contains(equal.Key))
                        continue;
                    // A model without agents has not been swapped out, until another one comes.
                    m_InUse[behavior.Key] = behavior.Select(use => use.Key).ToHashSet();
                    m_SentCounts[equal.Key] = m_SentCounts.GetValueOrDefault(equal.Key) + 1;
                    var first = equal.First();
                    var agents = first.AgentCount == null ? null : equal.Sum(use => use.AgentCount);
                    if (m_SentCounts[equal.Key] <= k_MaxRepeats)
                        yield return new Use(
                            first.Behavior, first.FileSha256, first.Device, agents);
                }
            }
        }

        /// <summary>True once for each behavior, model and reason.</summary>
        public bool IsNews(Use use, FailureReason reason) =>
            m_Failures.Add((use.Behavior, use.FileSha256, reason));

        /// <summary><paramref name="own"/> has the fields that only this kind has.</summary>
        public Dictionary<string, object> Event(
            Use use, DateTime utc, Dictionary<string, object> labels,
            Dictionary<string, object> own)
        {
            var game = m_Settings.Game;
            var values = new Dictionary<string, object>
            {
                ["event_id"] = TimelyId(utc),
                ["occurred_at"] = Json.Time(utc),
                ["game_hash"] = string.IsNullOrEmpty(game) ? null : Hashes.OfName(game),
                ["release"] = m_Settings.Release,
                ["platform"] = m_Settings.Platform,
                ["session_id"] = m_Id,
                ["behavior_hash"] = Hashes.OfBehavior(use.Behavior),
                ["file_sha256"] = use.FileSha256,
                ["inference_device"] = use.Device,
            };
            foreach (var (key, value) in own)
                values[key] = value;
            values["labels"] = labels; // Last, since the queue knows a whole file by its ending.
            return values;
        }

        // A version 7 UUID. Ids that begin with their time all go to one end of the store's index.
        static string TimelyId(DateTime utc)
        {
            var time = $"{(long)Math.Max(0, (utc - DateTime.UnixEpoch).TotalMilliseconds):x12}";
            var random = Guid.NewGuid().ToString().Substring("00000000-0000-4".Length);
            return $"{time.Substring(0, 8)}-{time.Substring(8)}-7{random}";
        }
    }
}
