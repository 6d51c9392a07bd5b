using System.Collections.Generic;
#if INFERENCE_EVENTS_ML_AGENTS
using Unity.MLAgents;
using Unity.MLAgents.Policies;
using UnityEngine;
#endif

namespace InferenceEvents
{
    /// <summary>ML-Agents keeps its hook for a change of model to itself, so this looks.</summary>
    static class AgentFinder
    {
#if INFERENCE_EVENTS_ML_AGENTS
        public static IEnumerable<Use> Uses()
        {
            if (!Academy.IsInitialized) // Asking for its instance would start it.
                yield break;
#if UNITY_6000_4_OR_NEWER
            var agents = Object.FindObjectsByType<Agent>();
#else
            var agents = Object.FindObjectsByType<Agent>(FindObjectsSortMode.None);
#endif
            foreach (var agent in agents)
            {
                if (agent.isActiveAndEnabled
                    && agent.TryGetComponent<BehaviorParameters>(out var behavior)
                    && RunsItsModel(behavior)
                    && ModelHashes.TryGet(behavior.Model, out var fileSha256))
                {
                    // By name, since the numbers differ from one version to the next.
                    var device = behavior.InferenceDevice.ToString();
                    yield return new Use(behavior.BehaviorName, fileSha256, device, 1);
                }
            }
        }

        // As BehaviorParameters.GeneratePolicy decides.
        static bool RunsItsModel(BehaviorParameters behavior) =>
            behavior.Model != null
            && (behavior.BehaviorType == BehaviorType.InferenceOnly
                || (behavior.BehaviorType == BehaviorType.Default
                    && !Academy.Instance.IsCommunicatorOn));
#else
        public static IEnumerable<Use> Uses() => System.Array.Empty<Use>();
#endif
    }
}
