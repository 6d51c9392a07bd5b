using System;
using System.IO;
using System.Security.Cryptography;
using System.Text;
using System.Text.RegularExpressions;

namespace InferenceEvents
{
    public static class Hashes
    {
        // ML-Agents hashes its own event's names under this key, so the hashes join.
        static readonly byte[] k_PublicKey = Encoding.UTF8.GetBytes("unity.ml-agents");

        public static string OfName(string name)
        {
            using var hmac = new HMACSHA256(k_PublicKey);
            return Hex(hmac.ComputeHash(Encoding.UTF8.GetBytes(name)));
        }

        public static string OfBehavior(string name) => OfName(WithoutTeam(name));

        internal static string WithoutTeam(string name) => Regex.Replace(name, @"\?team=\d+$", "");

        /// <summary>Reads the whole file, so keep it off a game's main thread.</summary>
        public static string OfFile(string path)
        {
            using var sha256 = SHA256.Create();
            using var file = File.OpenRead(path);
            return Hex(sha256.ComputeHash(file));
        }

        static string Hex(byte[] bytes) =>
            BitConverter.ToString(bytes).Replace("-", "").ToLowerInvariant();
    }
}
