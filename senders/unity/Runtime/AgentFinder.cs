using System;
using System.Collections.Generic;
using UnityEngine;
#if INFERENCE_EVENTS_ML_AGENTS
using System.Linq;
using Unity.MLAgents;
using Unity.MLAgents.Policies;
using Object = UnityEngine.Object;
#endif

namespace InferenceEvents
{
    /// <summary>ML-Agents keeps its hook for a change of model to itself, so this looks.</summary>
    static class AgentFinder
    {
#if INFERENCE_EVENTS_ML_AGENTS
        public static IEnumerable<FoundAgent> Agents()
        {
            if (!Academy.IsInitialized) // Asking for its instance would start it.
                return Array.Empty<FoundAgent>();
#if UNITY_6000_4_OR_NEWER
            var agents = Object.FindObjectsByType<Agent>();
#elif UNITY_2022_3_OR_NEWER
            var agents = Object.FindObjectsByType<Agent>(FindObjectsSortMode.None);
#else // 2022.1 and the first patches of 2022.2 have only this.
            var agents = Object.FindObjectsOfType<Agent>();
#endif
            return agents.Select(Found).Where(found => found != null);
        }

        /// <summary>False if the agent needs no model, or its file is not known.</summary>
        public static bool TryGetUse(Component agent, out Use use)
        {
            use = default;
            if (agent == null
                || !Academy.IsInitialized
                || !agent.TryGetComponent<BehaviorParameters>(out var behavior)
                || !NeedsAModel(behavior)
                || (!ModelHashes.TryGet(behavior.Model, out var sha256) && behavior.Model != null))
            {
                return false;
            }
            // By name, since the numbers differ from one version to the next.
            use = new Use(behavior.BehaviorName, sha256, behavior.InferenceDevice.ToString(), 1);
            return true;
        }

        static FoundAgent Found(Agent agent)
        {
            if (!agent.isActiveAndEnabled || !TryGetUse(agent, out var use))
                return null;
            var behavior = agent.GetComponent<BehaviorParameters>();
            // The setter makes the agent's policy again. That finds a model that has loaded in the
            // Academy's cache, and throws for one that has not.
            void Reload() => behavior.InferenceDevice = behavior.InferenceDevice;
#if INFERENCE_EVENTS_ACTION_BUFFERS
            try
            {
                var actions = agent.GetStoredActionBuffers();
                return new FoundAgent(
                    use, actions.ContinuousActions.Array, actions.DiscreteActions.Array, Reload);
            }
            catch (NullReferenceException) // Its own OnEnable has not initialized it.
            {
                return null;
            }
#else
            return new FoundAgent(use, agent.GetAction(), default, Reload);
#endif
        }

        // As BehaviorParameters.GeneratePolicy decides.
        static bool NeedsAModel(BehaviorParameters behavior) =>
            behavior.BehaviorType == BehaviorType.InferenceOnly
            || (behavior.BehaviorType == BehaviorType.Default
                && behavior.Model != null
                && !Academy.Instance.IsCommunicatorOn);
#else
        public static IEnumerable<FoundAgent> Agents() => Array.Empty<FoundAgent>();

        public static bool TryGetUse(Component agent, out Use use)
        {
            use = default;
            return false;
        }
#endif
    }
}
