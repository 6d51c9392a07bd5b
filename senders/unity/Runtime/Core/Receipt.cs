using System.Collections.Generic;
using System.Linq;
using System.Text.RegularExpressions;

namespace InferenceEvents
{
    /// <summary>The collector's answer to the events that it has committed.</summary>
    static class Receipt
    {
        static readonly string[] k_Outcomes = { "stored", "duplicate", "rejected" };
        static readonly Regex k_Rejection = new Regex(
            @"\{""index"":\d+,""reason"":""([^""]*)"",""detail"":""((?:[^""\\]|\\.)*)""");

        /// <summary>A hotel's login page also says 200, so every event must be counted.</summary>
        public static bool IsFor(Reply reply, int events) =>
            reply.Status == 200 && reply.Body != null
            && k_Outcomes.Sum(outcome => (long)Json.Number(reply.Body, outcome)) == events;

        public static IEnumerable<(int Index, string Reason, string Detail)> Rejections(Reply reply)
        {
            foreach (Match found in k_Rejection.Matches(reply.Body))
            {
                var index = Json.Number(found.Value, "index");
                yield return (index, found.Groups[1].Value, found.Groups[2].Value);
            }
        }
    }
}
