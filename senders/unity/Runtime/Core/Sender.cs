using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;

namespace InferenceEvents
{
    /// <summary>
    /// Tells a collector which models a game runs. It knows no engine: call <see cref="Update"/>
    /// in each frame, and all else from that same thread. Until <see cref="Start"/>, it looks at
    /// nothing, writes nothing and sends nothing.
    /// </summary>
    public sealed class Sender : IDisposable
    {
        const int k_LookMilliseconds = 1000;

        readonly Settings m_Settings;
        readonly ITransport m_Transport;
        readonly Func<IEnumerable<Use>> m_Find;
        readonly Jobs m_Jobs;
        readonly Stopwatch m_SinceLook = new Stopwatch();
        readonly Dictionary<(string, string, string), Use> m_Reported =
            new Dictionary<(string, string, string), Use>();
        readonly Dictionary<string, Use> m_LatestReports = new Dictionary<string, Use>();
        Session m_Session;
        EventQueue m_Queue;
        Courier m_Courier;

        /// <summary>The collector has answered for every event in the queue.</summary>
        public event Action Delivered;

        /// <summary><paramref name="find"/> is asked each second what is in use.</summary>
        public Sender(Settings settings, ITransport transport, Func<IEnumerable<Use>> find)
        {
            (m_Settings, m_Transport, m_Find) = (settings, transport, find);
            m_Jobs = new Jobs(settings);
        }

        public bool IsOn => m_Session != null;

        /// <summary>Turns it on. Call this at each launch, once the player has agreed.</summary>
        public void Start(string url, string writeKey)
        {
            if (IsOn)
                return;
            m_Queue = new EventQueue(m_Settings);
            m_Courier = new Courier(url, writeKey, m_Settings, m_Transport, m_Queue, m_Jobs);
            m_Courier.Delivered = () => Delivered?.Invoke();
            m_Session = new Session(m_Settings);
            m_Jobs.Add(m_Queue.Open);
            m_SinceLook.Reset();
            foreach (var use in m_LatestReports.Values)
                m_Reported[use.Key] = use;
        }

        /// <summary>Turns it off, and deletes unsent events, also of earlier launches.</summary>
        public void Stop()
        {
            m_Courier?.Cancel();
            (m_Session, m_Courier) = (null, null);
            m_Reported.Clear();
            m_Jobs.Clear();
            m_Jobs.Add(new EventQueue(m_Settings).Erase);
        }

        /// <summary>Says that a behavior runs this model now.</summary>
        public void Report(Use use)
        {
            m_LatestReports[use.Behavior] = use;
            if (IsOn)
                m_Reported[use.Key] = use;
        }

        public void Update()
        {
            var isDue = m_SinceLook.ElapsedMilliseconds >= k_LookMilliseconds;
            if (IsOn && (isDue || !m_SinceLook.IsRunning))
            {
                m_SinceLook.Restart();
                Record(m_Find());
            }
            m_Courier?.Poll();
            m_Jobs.Poll();
        }

        /// <summary>Puts what is not on disk yet there, for the next launch.</summary>
        public void Dispose()
        {
            if (IsOn)
                Record(Enumerable.Empty<Use>());
            m_Courier?.Cancel();
            (m_Session, m_Courier) = (null, null);
            m_Jobs.Finish();
        }

        void Record(IEnumerable<Use> found)
        {
            var (session, queue, utc) = (m_Session, m_Queue, m_Settings.UtcNow());
            var uses = found.ToList();
            foreach (var use in uses) // The game may also report what was found already.
                m_Reported.Remove(use.Key);
            foreach (var use in session.News(uses.Concat(m_Reported.Values)))
            {
                var labels = m_Settings.Labels.ToDictionary(p => p.Key, p => (object)p.Value);
                m_Jobs.Add(() => queue.Add(session.Event(use, utc, labels)), m_Courier.Wake);
            }
            m_Reported.Clear();
        }
    }
}
