using UnityEngine;

namespace InferenceEvents
{
    /// <summary>Gives the sender its frames.</summary>
    [AddComponentMenu("")]
    sealed class SenderHost : MonoBehaviour
    {
        Sender m_Sender;

        public static Sender Create(Settings settings)
        {
            var host = new GameObject("Inference Events").AddComponent<SenderHost>();
            DontDestroyOnLoad(host.gameObject);
            return host.m_Sender = new Sender(settings, new UnityTransport(), AgentFinder.Agents);
        }

        // The sender is gone if scripts were compiled again during play.
        void Update() => m_Sender?.Update();

        // A paused app may be killed, and a hidden page closed, with no further call.
        void OnApplicationPause(bool isPaused)
        {
            if (isPaused)
                m_Sender?.Flush();
        }

        void OnApplicationFocus(bool hasFocus) =>
            OnApplicationPause(!hasFocus && Application.platform == RuntimePlatform.WebGLPlayer);

        void OnDestroy() => m_Sender?.Dispose();
    }
}
