using System;
using System.Collections.Generic;
using System.Threading.Tasks;

namespace InferenceEvents
{
    /// <summary>Runs jobs in order, one at a time. All use of the disk goes through here.</summary>
    sealed class Jobs
    {
        readonly Queue<(Action Job, Action Then)> m_Waiting = new Queue<(Action, Action)>();
        readonly Settings m_Settings;
        Task m_Running;
        Action m_Then;

        public Jobs(Settings settings) => m_Settings = settings;

        /// <summary><paramref name="then"/> runs after the job, in <see cref="Poll"/>.</summary>
        public void Add(Action job, Action then = null) => m_Waiting.Enqueue((job, then));

        public void Clear()
        {
            m_Waiting.Clear();
            m_Then = null;
        }

        public void Poll()
        {
            if (m_Running != null && m_Running.IsCompleted)
            {
                m_Running = null;
                m_Then?.Invoke();
            }
            if (m_Running == null && m_Waiting.Count > 0)
            {
                Start(m_Waiting.Dequeue());
            }
        }

        /// <summary>Does all that is waiting now, and goes on working afterwards.</summary>
        public void Drain()
        {
            while (m_Running != null || m_Waiting.Count > 0)
            {
                m_Running?.Wait();
                Poll();
            }
        }

        /// <summary>Does all that is left at once, as the game ends.</summary>
        public void Finish()
        {
            m_Running?.Wait();
            foreach (var (job, _) in m_Waiting)
                Run(job);
            Clear();
        }

        void Start((Action Job, Action Then) next)
        {
            m_Then = next.Then;
            m_Running = m_Settings.HasThreads ? Task.Run(() => Run(next.Job)) : Task.CompletedTask;
            if (!m_Settings.HasThreads)
                Run(next.Job);
        }

        void Run(Action job)
        {
            try
            {
                job();
            }
            catch (Exception error) // Analytics must never be what stops a game.
            {
                m_Settings.Warn(error.Message);
            }
        }
    }
}
