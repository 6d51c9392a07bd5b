using System;
using System.Collections.Generic;
using System.Linq;

namespace InferenceEvents
{
    /// <summary>
    /// All that was measured since the last summaries. Tallies stay open side by side, so a game
    /// that goes back and forth between models, labels or sizes does not send at each turn.
    /// </summary>
    sealed class Tallies
    {
        const int k_MaxParts = 256;

        readonly Settings m_Settings;
        readonly Action<Tally> m_Send;
        readonly Dictionary<(string, string, string), List<Tally>> m_Open =
            new Dictionary<(string, string, string), List<Tally>>();
        // The tallies and their observation sizes, which is what takes memory.
        int m_PartCount;

        /// <summary>A tally no longer changes once <paramref name="send"/> has it.</summary>
        public Tallies(Settings settings, Action<Tally> send) =>
            (m_Settings, m_Send) = (settings, send);

        public Decisions DecisionsOf(Use use, int? observationSize)
        {
            var tally = Of(use);
            if (!tally.HasSize(observationSize))
                m_PartCount++;
            return tally.OfSize(observationSize);
        }

        public void AddOutcome(Use use, string name, double value)
        {
            var tally = Of(use);
            if (!tally.HasRoomFor(name))
            {
                m_Open[use.Key].Remove(tally);
                m_Send(tally);
                tally = Of(use);
            }
            tally.AddOutcome(name, value);
        }

        public void SendAll()
        {
            foreach (var tally in m_Open.Values.SelectMany(tallies => tallies))
                m_Send(tally);
            m_Open.Clear();
            m_PartCount = 0;
        }

        Tally Of(Use use)
        {
            if (m_PartCount >= k_MaxParts)
                SendAll();
            if (!m_Open.TryGetValue(use.Key, out var tallies))
                m_Open[use.Key] = tallies = new List<Tally>();
            for (var i = tallies.Count - 1; i >= 0; i--)
            {
                if (tallies[i].HasLabels(m_Settings.Labels))
                    return tallies[i];
            }
            m_PartCount++;
            tallies.Add(new Tally(use, m_Settings.Labels));
            return tallies[tallies.Count - 1];
        }
    }
}
