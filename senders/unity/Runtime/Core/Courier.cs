using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace InferenceEvents
{
    /// <summary>
    /// Takes the queue's events to the collector, and waits longer after each failure.
    /// An event leaves the queue only with the collector's receipt.
    /// </summary>
    sealed class Courier
    {
        const string k_Path = "/v1/events";
        const int k_TimeoutSeconds = 30;
        const int k_FirstWaitSeconds = 1;
        const int k_LongestWaitSeconds = 300;
        const int k_LongestRetryAfterSeconds = 3600;

        readonly string m_Url, m_WriteKey;
        readonly Settings m_Settings;
        readonly ITransport m_Transport;
        readonly EventQueue m_Queue;
        readonly Jobs m_Jobs;
        readonly Stopwatch m_Clock = Stopwatch.StartNew();
        readonly Random m_Random = new Random();
        int m_EventsAtOnce = 100, m_WaitSeconds = k_FirstWaitSeconds;
        bool m_HasWork = true, m_IsReading, m_HasSent;
        List<(string Id, string Text)> m_Batch;
        Task<Reply> m_Request;
        CancellationTokenSource m_Cancel;
        // When the request on its way is given up, or else when the next may start.
        double m_DueSeconds;
        string m_LastWarning;

        public Action Delivered;

        public Courier(
            string url, string writeKey, Settings settings, ITransport transport, EventQueue queue,
            Jobs jobs)
        {
            url = url.Trim().TrimEnd('/');
            m_Url = url.EndsWith(k_Path, StringComparison.Ordinal) ? url : url + k_Path;
            (m_WriteKey, m_Settings, m_Transport) = (writeKey?.Trim(), settings, transport);
            (m_Queue, m_Jobs) = (queue, jobs);
        }

        public void Wake() => m_HasWork = true;

        public void Cancel() => m_Cancel?.Cancel();

        public void Poll()
        {
            var isDue = m_Clock.Elapsed.TotalSeconds >= m_DueSeconds;
            if (m_Request != null && (m_Request.IsCompleted || isDue))
            {
                var reply = m_Request.IsCompletedSuccessfully ? m_Request.Result : new Reply();
                if (!m_Request.IsCompleted)
                    Cancel();
                m_Request = null;
                Settle(reply);
            }
            else if (m_Request == null && m_HasWork && !m_IsReading && isDue)
            {
                m_IsReading = true;
                m_Jobs.Add(() => m_Batch = m_Queue.Oldest(m_EventsAtOnce), Send);
            }
        }

        void Send()
        {
            m_IsReading = false;
            if (m_Batch.Count == 0)
            {
                m_HasWork = false;
                if (m_HasSent)
                    Delivered?.Invoke();
                return;
            }
            var sentAt = Json.Time(m_Settings.UtcNow());
            var headers = new Dictionary<string, string> { ["Sent-At"] = sentAt };
            if (!string.IsNullOrEmpty(m_WriteKey))
                headers["Authorization"] = "Bearer " + m_WriteKey;
            var body = Encoding.UTF8.GetBytes(string.Join("\n", m_Batch.Select(item => item.Text)));
            m_DueSeconds = m_Clock.Elapsed.TotalSeconds + k_TimeoutSeconds;
            m_Cancel = new CancellationTokenSource();
            try
            {
                m_Request = m_Transport.Post(m_Url, headers, body, m_Cancel.Token);
            }
            catch (Exception error) // Its text may have the key.
            {
                Warn($"No request to {m_Url} can be made ({error.GetType().Name}). Check the URL. "
                    + "Unity needs https, or \"Allow downloads over HTTP\" "
                    + "in the Player settings.");
                Fail();
            }
        }

        void Settle(Reply reply)
        {
            var status = reply.Status;
            if (Receipt.IsFor(reply, m_Batch.Count))
            {
                Settle(Receipt.Rejections(reply));
            }
            else if (status == 413 && m_Batch.Count == 1)
            {
                Settle(new[] { (0, "too-large", "The event is too large.") });
            }
            else
            {
                if (status == 413)
                    m_EventsAtOnce = m_Batch.Count / 2;
                else if (status == 0)
                    Warn($"{m_Url} cannot be reached, so the events wait. Check the URL.");
                else if (status < 500 && status != 408 && status != 429)
                    Warn($"{m_Url} answered {status} and gave no receipt. "
                        + "Check the URL and the key.");
                int.TryParse(reply.RetryAfter, out var seconds);
                Fail(Math.Clamp(seconds, 0, k_LongestRetryAfterSeconds));
            }
        }

        // An event that is past today's quota stays, since tomorrow's will have room.
        void Settle(IEnumerable<(int Index, string Reason, string Detail)> rejections)
        {
            var (sent, kept) = (m_Batch.Select(item => item.Id).ToList(), new List<string>());
            foreach (var (index, reason, detail) in rejections)
            {
                Warn($"The collector rejected an event. {detail}");
                if (reason == "over-quota")
                    kept.Add(sent.ElementAtOrDefault(index));
            }
            m_Jobs.Add(() => m_Queue.Postpone(kept));
            m_Jobs.Add(() => m_Queue.Remove(sent.Except(kept)));
            (m_HasSent, m_DueSeconds, m_WaitSeconds) = (true, 0, k_FirstWaitSeconds);
        }

        void Fail(int retryAfterSeconds = 0)
        {
            // At random, so that not everyone meets a returning collector at once.
            var wait = m_WaitSeconds * (1 + m_Random.NextDouble()) / 2;
            m_DueSeconds = m_Clock.Elapsed.TotalSeconds + retryAfterSeconds + wait;
            m_WaitSeconds = Math.Min(2 * m_WaitSeconds, k_LongestWaitSeconds);
        }

        void Warn(string message)
        {
            if (message != m_LastWarning)
                m_Settings.Warn(m_LastWarning = message);
        }
    }
}
