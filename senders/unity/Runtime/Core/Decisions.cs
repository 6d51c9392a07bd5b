using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;

namespace InferenceEvents
{
    /// <summary>Counts decisions, with their times in 16 buckets to each doubling.</summary>
    sealed class Decisions
    {
        const double k_ShortestMilliseconds = 0.001, k_LongestMilliseconds = 3_600_000;
        const int k_Steps = 16;
        static readonly int k_FirstStep = StepOf(k_ShortestMilliseconds);

        // Room for every bucket, so that counting never allocates.
        readonly long[] m_Counts = new long[StepOf(k_LongestMilliseconds) - k_FirstStep + 1];
        long? m_NotFinite;

        public void Add(double milliseconds, bool? isFinite)
        {
            var time = Math.Clamp(milliseconds, k_ShortestMilliseconds, k_LongestMilliseconds);
            m_Counts[StepOf(time) - k_FirstStep]++;
            if (isFinite != null)
                m_NotFinite = (m_NotFinite ?? 0) + (isFinite == true ? 0 : 1);
        }

        /// <summary>A look cannot count decisions. It only shows that there was one such.</summary>
        public void SeeNotFinite() => m_NotFinite = Math.Max(m_NotFinite ?? 0, 1);

        public Dictionary<string, object> Fields()
        {
            var buckets = Enumerable.Range(0, m_Counts.Length)
                .Where(index => m_Counts[index] > 0)
                .Select(index => new object[] { TimeOf(index + k_FirstStep), m_Counts[index] })
                .ToList();
            return new Dictionary<string, object>
            {
                ["decisions"] = buckets.Count > 0 ? (object)m_Counts.Sum() : null,
                ["not_finite"] = m_NotFinite,
                ["latency_ms"] = buckets.Count > 0 ? buckets : null,
            };
        }

        static int StepOf(double time) => (int)Math.Round(k_Steps * Math.Log(time, 2));

        // In four digits, as the collector keeps it.
        static double TimeOf(int step) => double.Parse(
            Math.Pow(2, (double)step / k_Steps).ToString("G4", CultureInfo.InvariantCulture),
            CultureInfo.InvariantCulture);
    }
}
