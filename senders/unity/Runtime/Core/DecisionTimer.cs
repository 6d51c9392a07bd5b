using System;
using System.Diagnostics;

namespace InferenceEvents
{
    /// <summary>Times a <c>using</c> block as one decision. The default one does nothing.</summary>
    public readonly struct DecisionTimer : IDisposable
    {
        readonly Sender m_Sender;
        readonly string m_Behavior;
        readonly int? m_ObservationSize;
        readonly long m_Start;

        internal DecisionTimer(Sender sender, string behavior, int? observationSize)
        {
            (m_Sender, m_Behavior, m_ObservationSize) = (sender, behavior, observationSize);
            m_Start = Stopwatch.GetTimestamp();
        }

        public void Dispose()
        {
            var milliseconds = (Stopwatch.GetTimestamp() - m_Start) * 1000.0 / Stopwatch.Frequency;
            m_Sender?.Decision(m_Behavior, milliseconds, null, m_ObservationSize);
        }
    }
}
