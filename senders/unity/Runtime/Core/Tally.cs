using System.Collections.Generic;
using System.Linq;

namespace InferenceEvents
{
    /// <summary>What one use did under one set of labels, since its last summary.</summary>
    sealed class Tally
    {
        public const int MaxNameLength = 200;
        public const double MaxValue = 1e100;
        const int k_MaxOutcomes = 32, k_MaxOutcomeValues = 1000;
        // JSON may take 6 bytes for a character, and an event has 64 KB for everything.
        const int k_MaxNameCharacters = 2000;
        const int k_NoSize = -1;

        public readonly Use Use;
        public readonly Dictionary<string, string> Labels;
        readonly Dictionary<int, Decisions> m_BySize = new Dictionary<int, Decisions>();
        readonly Dictionary<string, object> m_Outcomes = new Dictionary<string, object>();
        int m_ValueCount, m_NameCharacters;

        public Tally(Use use, Dictionary<string, string> labels) =>
            (Use, Labels) = (use, new Dictionary<string, string>(labels));

        public bool HasLabels(Dictionary<string, string> labels)
        {
            foreach (var label in labels)
            {
                if (!Labels.TryGetValue(label.Key, out var value) || value != label.Value)
                    return false;
            }
            return labels.Count == Labels.Count;
        }

        public bool HasSize(int? size) => m_BySize.ContainsKey(size ?? k_NoSize);

        public Decisions OfSize(int? size) =>
            m_BySize.TryGetValue(size ?? k_NoSize, out var decisions)
                ? decisions
                : m_BySize[size ?? k_NoSize] = new Decisions();

        public bool HasRoomFor(string name) =>
            m_ValueCount < k_MaxOutcomeValues
            && (m_Outcomes.ContainsKey(name)
                || (m_Outcomes.Count < k_MaxOutcomes
                    && m_NameCharacters + name.Length <= k_MaxNameCharacters));

        public void AddOutcome(string name, double value)
        {
            if (!m_Outcomes.TryGetValue(name, out var values))
            {
                m_Outcomes[name] = values = new List<double>();
                m_NameCharacters += name.Length;
            }
            ((List<double>)values).Add(value);
            m_ValueCount++;
        }

        /// <summary>A summary has one observation size. The first carries the outcomes.</summary>
        public List<Dictionary<string, object>> Summaries()
        {
            var summaries = new List<Dictionary<string, object>>();
            foreach (var (size, decisions) in m_BySize)
            {
                summaries.Add(decisions.Fields());
                summaries.Last()["observation_size"] = size == k_NoSize ? null : (object)size;
            }
            if (m_ValueCount > 0)
            {
                if (summaries.Count == 0)
                    summaries.Add(new Dictionary<string, object>());
                summaries[0]["outcomes"] = m_Outcomes;
            }
            return summaries;
        }
    }
}
