using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace InferenceEvents
{
    /// <summary>HTTP is the engine's own, since a web build has no sockets.</summary>
    public interface ITransport
    {
        /// <summary>Must return at once, and must not follow a redirect.</summary>
        Task<Reply> Post(
            string url, Dictionary<string, string> headers, byte[] body, CancellationToken cancel);
    }

    public sealed class Reply
    {
        /// <summary>0 if no answer came.</summary>
        public int Status;
        public string RetryAfter;
        public string Body;
    }
}
