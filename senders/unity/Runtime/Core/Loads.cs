using System;
using System.Collections.Generic;
using System.Linq;

namespace InferenceEvents
{
    /// <summary>Whether the models of found agents have loaded, which no agent says.</summary>
    sealed class Loads
    {
        readonly Dictionary<(string FileSha256, string Device), bool> m_HasLoaded =
            new Dictionary<(string, string), bool>();
        // After a failed swap, an agent names the new model and acts with the old one.
        readonly HashSet<(string Behavior, string FileSha256)> m_Refused =
            new HashSet<(string, string)>();

        /// <summary>
        /// An action proves a load. Only where there is none is one agent's model loaded again,
        /// once. Its agents are then all idle, so the action that this may cost one is no loss.
        /// </summary>
        public void Check(IEnumerable<FoundAgent> agents)
        {
            var news = agents.Where(agent =>
                agent.Use.FileSha256 != null && !m_HasLoaded.ContainsKey(ModelOf(agent.Use)));
            foreach (var equal in news.GroupBy(agent => ModelOf(agent.Use)))
                m_HasLoaded[equal.Key] = equal.Any(a => a.HasActed) || Reloads(equal.First());
        }

        public bool HasFailed(Use use) =>
            use.FileSha256 == null
            || m_Refused.Contains((use.Behavior, use.FileSha256))
            || !m_HasLoaded.GetValueOrDefault(ModelOf(use), true);

        /// <summary>The game knows best.</summary>
        public void Tell(Use use, bool hasLoaded)
        {
            if (hasLoaded)
                m_Refused.Remove((use.Behavior, use.FileSha256));
            else
                m_Refused.Add((use.Behavior, use.FileSha256));
        }

        static (string, string) ModelOf(Use use) => (use.FileSha256, use.Device);

        static bool Reloads(FoundAgent agent)
        {
            try
            {
                agent.Reload();
                return true;
            }
            catch (Exception) // Each runtime has its own.
            {
                return false;
            }
        }
    }
}
