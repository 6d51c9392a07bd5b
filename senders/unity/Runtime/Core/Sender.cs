using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;

namespace InferenceEvents
{
    /// <summary>
    /// Tells a collector which models a game runs, and how they do. It knows no engine: call
    /// <see cref="Update"/> in each frame, and all else from that same thread. Until
    /// <see cref="Start"/>, it looks at nothing, writes nothing and sends nothing.
    /// </summary>
    public sealed partial class Sender : IDisposable
    {
        const int k_LookMilliseconds = 1000;

        readonly Settings m_Settings;
        readonly ITransport m_Transport;
        readonly Func<IEnumerable<FoundAgent>> m_Find;
        readonly Jobs m_Jobs;
        readonly Loads m_Loads = new Loads();
        readonly Stopwatch m_SinceLook = new Stopwatch(), m_SinceSummaries = new Stopwatch();
        readonly Dictionary<(string, string, string), Use> m_Reported =
            new Dictionary<(string, string, string), Use>();
        readonly Dictionary<string, Use> m_LatestReports = new Dictionary<string, Use>();
        // What each behavior's outcomes and decisions belong to. Null if that is not one model.
        readonly Dictionary<string, Use?> m_Models = new Dictionary<string, Use?>();
        Session m_Session;
        Tallies m_Tallies;
        EventQueue m_Queue;
        Courier m_Courier;

        /// <summary>The collector has answered for every event in the queue.</summary>
        public event Action Delivered;

        /// <summary><paramref name="find"/> is asked each second for the agents.</summary>
        public Sender(Settings settings, ITransport transport, Func<IEnumerable<FoundAgent>> find)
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
            m_Tallies = new Tallies(m_Settings, SendSummaries);
            m_Jobs.Add(m_Queue.Open);
            m_SinceLook.Reset();
            m_SinceSummaries.Restart();
            foreach (var use in m_LatestReports.Values)
                m_Reported[use.Key] = use;
            foreach (var (use, reason) in m_EarlyFailures)
                SendFailure(use, reason);
            m_EarlyFailures.Clear();
        }

        /// <summary>Turns it off, and deletes unsent events, also of earlier launches.</summary>
        public void Stop()
        {
            m_Courier?.Cancel();
            (m_Session, m_Courier, m_Tallies) = (null, null, null);
            m_Reported.Clear();
            m_Jobs.Clear();
            m_Jobs.Add(new EventQueue(m_Settings).Erase);
        }

        /// <summary>Says that a behavior has loaded this model, and runs it now.</summary>
        public void Report(Use use)
        {
            m_LatestReports[use.Behavior] = use;
            m_Models[use.Behavior] = m_Models[Hashes.WithoutTeam(use.Behavior)] = use;
            m_Loads.Tell(use, hasLoaded: true);
            if (IsOn)
                m_Reported[use.Key] = use;
        }

        /// <summary>Says that a behavior runs no model whose file is known.</summary>
        public void Withdraw(string behavior)
        {
            m_LatestReports.Remove(behavior ??= "");
            m_Models[behavior] = m_Models[Hashes.WithoutTeam(behavior)] = null;
        }

        public void Update()
        {
            var isDue = m_SinceLook.ElapsedMilliseconds >= k_LookMilliseconds;
            if (IsOn && (isDue || !m_SinceLook.IsRunning))
            {
                m_SinceLook.Restart();
                Record(Look());
            }
            if (IsOn && m_SinceSummaries.Elapsed.TotalSeconds >= m_Settings.SummarySeconds)
                Summarize();
            m_Courier?.Poll();
            m_Jobs.Poll();
        }

        /// <summary>Makes summaries now and starts to send. It waits only for the disk.</summary>
        public void Flush()
        {
            if (IsOn)
                Summarize();
            m_Jobs.Drain();
            m_Courier?.Poll();
            m_Jobs.Drain();
        }

        /// <summary>Puts what is not on disk yet there, for the next launch.</summary>
        public void Dispose()
        {
            if (IsOn)
                Summarize();
            m_Courier?.Cancel();
            (m_Session, m_Courier, m_Tallies) = (null, null, null);
            m_Jobs.Finish();
        }

        /// <summary>The uses of the agents whose model has loaded. The rest fail.</summary>
        List<Use> Look()
        {
            var (agents, uses) = (m_Find().ToList(), new List<Use>());
            m_Loads.Check(agents);
            foreach (var agent in agents)
            {
                var use = agent.Use;
                if (use.FileSha256 == null)
                    SendFailure(use, FailureReason.ModelMissing);
                else if (m_Loads.HasFailed(use))
                    SendFailure(use, FailureReason.LoadFailed);
                else
                {
                    uses.Add(use);
                    if (!agent.IsFinite)
                        m_Tallies.DecisionsOf(use, null).SeeNotFinite();
                }
            }
            foreach (var behavior in agents.Select(agent => agent.Use).GroupBy(use => use.Behavior))
            {
                var first = behavior.First();
                var isOne = behavior.All(use => use.Key == first.Key) && !m_Loads.HasFailed(first);
                m_Models[behavior.Key] = isOne ? first : (Use?)null;
            }
            return uses;
        }

        void Record(List<Use> found)
        {
            foreach (var use in found) // The game may also report what was found already.
                m_Reported.Remove(use.Key);
            foreach (var use in m_Session.News(found.Concat(m_Reported.Values)))
            {
                var own = new Dictionary<string, object> { ["agent_count"] = use.AgentCount };
                Enqueue(use, m_Settings.Labels, own);
            }
            m_Reported.Clear();
        }

        void Summarize()
        {
            m_SinceSummaries.Restart();
            Record(new List<Use>());
            m_Tallies.SendAll();
        }

        // A model that was reported and then did not load is no use.
        void TakeBack(Use failed)
        {
            m_Loads.Tell(failed, hasLoaded: false);
            bool IsIt(Use? use) =>
                use?.Behavior == failed.Behavior && use?.FileSha256 == failed.FileSha256;
            foreach (var use in m_Reported.Values.Where(use => IsIt(use)).ToList())
                m_Reported.Remove(use.Key);
            if (m_LatestReports.TryGetValue(failed.Behavior, out var latest) && IsIt(latest))
                m_LatestReports.Remove(failed.Behavior);
            foreach (var model in m_Models.Where(model => IsIt(model.Value)).ToList())
                m_Models.Remove(model.Key);
        }

        void Enqueue(Use use, Dictionary<string, string> labels, Dictionary<string, object> own)
        {
            var (session, queue, utc) = (m_Session, m_Queue, m_Settings.UtcNow());
            var copy = labels.ToDictionary(label => label.Key, label => (object)label.Value);
            m_Jobs.Add(() => queue.Add(session.Event(use, utc, copy, own)), m_Courier.Wake);
        }
    }
}
