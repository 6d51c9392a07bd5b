using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text;
using System.Text.RegularExpressions;

namespace InferenceEvents
{
    /// <summary>.NET Standard has no JSON, and a game should need no library for it.</summary>
    static class Json
    {
        public static string Of(object value) => value switch
        {
            null => "null",
            int number => number.ToString(CultureInfo.InvariantCulture),
            long number => number.ToString(CultureInfo.InvariantCulture),
            double number => number.ToString("R", CultureInfo.InvariantCulture),
            IList items => "[" + string.Join(",", items.Cast<object>().Select(Of)) + "]",
            Dictionary<string, object> members =>
                "{" + string.Join(",", members.Select(m => $"{Quote(m.Key)}:{Of(m.Value)}")) + "}",
            _ => Quote(Convert.ToString(value, CultureInfo.InvariantCulture)),
        };

        public static string Time(DateTime utc) =>
            utc.ToString("yyyy-MM-dd'T'HH:mm:ss.fff'Z'", CultureInfo.InvariantCulture);

        /// <summary>The first number under this key, in quotes or not, or 0.</summary>
        public static int Number(string json, string key)
        {
            var match = Regex.Match(json, $@"[{{,]\s*""{key}""\s*:\s*""?([0-9]{{1,9}})");
            return match.Success
                ? int.Parse(match.Groups[1].Value, CultureInfo.InvariantCulture)
                : 0;
        }

        static string Quote(string text)
        {
            var quoted = new StringBuilder("\"");
            foreach (var character in text)
            {
                if (character < ' ' || character == '"' || character == '\\')
                    quoted.Append($"\\u{(int)character:x4}");
                else
                    quoted.Append(character);
            }
            return quoted.Append('"').ToString();
        }
    }
}
