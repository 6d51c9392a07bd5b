using System;
using System.Collections.Generic;
using System.Linq;
using UnityEditor;
using UnityEditor.Build;
using UnityEditor.Build.Reporting;
using UnityEngine;
using UnityEngine.SceneManagement;
using Object = UnityEngine.Object;

namespace InferenceEvents
{
    /// <summary>
    /// Hashes the files of each scene's models, as it is built. The scene on disk stays as it is,
    /// and no model gets into a build that would not have been in it.
    /// </summary>
    sealed class BuildHook : IPreprocessBuildWithReport, IProcessSceneWithReport
    {
        static readonly string[] k_Suffixes = { ".onnx", ".nn", ".sentis", ".tflite", ".pt2" };
        static bool s_IsFirstScene;

        public int callbackOrder => 0;

        public void OnPreprocessBuild(BuildReport report) => s_IsFirstScene = true;

        public void OnProcessScene(Scene scene, BuildReport report)
        {
            if (Application.isPlaying) // In the Editor, the files are at hand.
                return;
            var paths = EditorUtility.CollectDependencies(scene.GetRootGameObjects())
                .Where(asset => asset != null)
                .Select(asset => AssetDatabase.GetAssetPath(asset));
            // What lies in Resources belongs to no scene, so the first one carries its hashes.
            if (s_IsFirstScene)
                paths = paths.Concat(InResources());
            s_IsFirstScene = false;

            var hashes = new Dictionary<Object, string>();
            foreach (var path in paths.Distinct().Where(IsModel))
            {
                var model = AssetDatabase.LoadMainAssetAtPath(path);
                if (model != null && !(model is DefaultAsset)) // No importer has claimed that one.
                    hashes[model] = ModelHashes.OfAsset(path);
            }
            if (hashes.Count == 0)
                return;
            var holder = new GameObject("Model Hashes");
            SceneManager.MoveGameObjectToScene(holder, scene);
            holder.AddComponent<ModelHashes>().Hold(hashes);
        }

        static bool IsModel(string path) =>
            k_Suffixes.Any(suffix => path.EndsWith(suffix, StringComparison.OrdinalIgnoreCase));

        static string[] InResources()
        {
            var shipped = AssetDatabase.GetAllAssetPaths()
                .Where(path => path.Contains("/Resources/") && !path.Contains("/Editor/"));
            return AssetDatabase.GetDependencies(shipped.ToArray(), recursive: true);
        }
    }
}
