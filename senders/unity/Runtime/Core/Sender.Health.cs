using System;
using System.Collections.Generic;
using System.Text.RegularExpressions;

namespace InferenceEvents
{
    // The calls that say whether a model works. A wrong one gets a warning, and never throws.
    public sealed partial class Sender
    {
        readonly HashSet<(string Subject, string Message)> m_Warned =
            new HashSet<(string, string)>();
        readonly HashSet<(Use, FailureReason)> m_EarlyFailures =
            new HashSet<(Use, FailureReason)>();

        /// <summary>One value for an episode or a match of the behavior's model.</summary>
        public void Outcome(string behavior, string name, double value)
        {
            if (IsOn && TryGetModel(behavior, out var use))
                Outcome(use, name, value);
        }

        /// <summary>The same where a behavior's agents run several models.</summary>
        public void Outcome(Use use, string name, double value)
        {
            if (!IsOn || m_Loads.HasFailed(use))
                return;
            if (string.IsNullOrEmpty(name) || name.Length > Tally.MaxNameLength
                || name.IndexOf('\0') >= 0)
                WarnOnce(use.Behavior, "an outcome's name needs 1 to 200 characters, and no NUL.");
            else if (!(Math.Abs(value) <= Tally.MaxValue))
                WarnOnce(name, "an outcome that is NaN, infinite or beyond 1e100 is left out.");
            else
                m_Tallies.AddOutcome(use, name, value);
        }

        /// <summary>One run of the behavior's model. Leave out what you did not measure.</summary>
        public void Decision(
            string behavior, double milliseconds, bool? isFinite = null,
            int? observationSize = null)
        {
            if (!IsOn || !TryGetModel(behavior, out var use))
                return;
            if (!double.IsFinite(milliseconds) || milliseconds < 0 || observationSize < 0)
                WarnOnce(behavior, "a decision's time and size must be finite, and 0 or more.");
            else
                m_Tallies.DecisionsOf(use, observationSize).Add(milliseconds, isFinite);
        }

        /// <summary>Times a <c>using</c> block as one decision.</summary>
        public DecisionTimer TimeDecision(string behavior, int? observationSize = null) =>
            IsOn ? new DecisionTimer(this, behavior, observationSize) : default;

        /// <summary>A failure of the behavior's model, or of a load of an unknown file.</summary>
        public void Failure(string behavior, FailureReason reason, string device = null)
        {
            // The model in use has loaded, so it is not the one that did not.
            var use = IsOfLoading(reason) ? null : m_Models.GetValueOrDefault(behavior ?? "");
            Failure(use ?? new Use(behavior, null, device), reason);
        }

        /// <summary>A failure of this model. It is sent once in a session.</summary>
        public void Failure(Use use, FailureReason reason)
        {
            if (!Enum.IsDefined(typeof(FailureReason), reason))
            {
                WarnOnce(use.Behavior, "a failure's reason must be a member of FailureReason.");
                return;
            }
            if (IsOfLoading(reason))
                TakeBack(use);
            if (IsOn)
                SendFailure(use, reason);
            else
                m_EarlyFailures.Add((use, reason));
        }

        static bool IsOfLoading(FailureReason reason) =>
            reason == FailureReason.ModelMissing || reason == FailureReason.LoadFailed;

        void SendFailure(Use use, FailureReason reason)
        {
            if (!m_Session.IsNews(use, reason))
                return;
            var name = Regex.Replace(reason.ToString(), "(?<=.)[A-Z]", "-$0").ToLowerInvariant();
            var own = new Dictionary<string, object> { ["kind"] = "failure", ["reason"] = name };
            Enqueue(use, m_Settings.Labels, own);
        }

        void SendSummaries(Tally tally)
        {
            foreach (var own in tally.Summaries())
            {
                own["kind"] = "summary";
                Enqueue(tally.Use, tally.Labels, own);
            }
        }

        bool TryGetModel(string behavior, out Use use)
        {
            var known = m_Models.GetValueOrDefault(behavior ?? "");
            use = known.GetValueOrDefault();
            if (use.FileSha256 != null)
                return true;
            WarnOnce(
                behavior,
                "no single model is known to run, so outcomes and decisions are left out. "
                + "Call Report first, or give Outcome the agent.");
            return false;
        }

        void WarnOnce(string subject, string message)
        {
            if (m_Warned.Add((subject, message)))
                m_Settings.Warn($"{subject}: {message}");
        }
    }
}
