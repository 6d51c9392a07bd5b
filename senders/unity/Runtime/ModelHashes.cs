using System.Collections.Generic;
using System.Linq;
using UnityEngine;

namespace InferenceEvents
{
    /// <summary>
    /// The hash of each model's file, which a build no longer has. The build hook adds one of these
    /// to each scene. Models are known by reference, since several files may have one name.
    /// </summary>
    [AddComponentMenu("")]
    [DefaultExecutionOrder(-32000)]
    public sealed class ModelHashes : MonoBehaviour
    {
        static readonly Dictionary<Object, string> s_Known = new Dictionary<Object, string>();
        static readonly HashSet<string> s_Missed = new HashSet<string>();

        [SerializeField] Object[] m_Models = { };
        [SerializeField] string[] m_Hashes = { };

        /// <summary>For a model that comes with no scene, as from Addressables.</summary>
        public static void Register(Object model, string fileSha256) => s_Known[model] = fileSha256;

        public void Hold(Dictionary<Object, string> hashes) =>
            (m_Models, m_Hashes) = (hashes.Keys.ToArray(), hashes.Values.ToArray());

        internal static bool TryGet(Object model, out string fileSha256)
        {
            fileSha256 = null;
            if (model == null)
                return false;
#if UNITY_EDITOR
            if (!s_Known.ContainsKey(model) && UnityEditor.AssetDatabase.Contains(model))
                Register(model, OfAsset(UnityEditor.AssetDatabase.GetAssetPath(model)));
#endif
            if (!s_Known.TryGetValue(model, out fileSha256) && s_Missed.Add(model.name))
            {
                LiveEvents.Settings.Warn(
                    $"The model {model.name} came with no scene, so its file is not known and it "
                    + "is not reported. Give its hash to ModelHashes.Register.");
            }
            return fileSha256 != null;
        }

#if UNITY_EDITOR
        public static string OfAsset(string path) =>
            Hashes.OfFile(UnityEditor.FileUtil.GetPhysicalPath(path));
#endif

        // The Editor can keep static fields from one play to the next, while a file has changed.
        [RuntimeInitializeOnLoadMethod(RuntimeInitializeLoadType.SubsystemRegistration)]
        static void Forget() => s_Known.Clear();

        void Awake()
        {
            for (var i = 0; i < m_Models.Length; i++)
            {
                if (m_Models[i] != null)
                    Register(m_Models[i], m_Hashes[i]);
            }
        }
    }
}
