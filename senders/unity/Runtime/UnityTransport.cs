using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;
using UnityEngine.Networking;

namespace InferenceEvents
{
    sealed class UnityTransport : ITransport
    {
        public Task<Reply> Post(
            string url, Dictionary<string, string> headers, byte[] body, CancellationToken cancel)
        {
            var upload = new UploadHandlerRaw(body) { contentType = "application/x-ndjson" };
            var request = new UnityWebRequest(url, "POST", new DownloadHandlerBuffer(), upload);
            try
            {
                request.redirectLimit = 0;
                foreach (var header in headers)
                    request.SetRequestHeader(header.Key, header.Value);
                return ReplyTo(request.SendWebRequest(), cancel);
            }
            catch
            {
                request.Dispose();
                throw;
            }
        }

        static Task<Reply> ReplyTo(UnityWebRequestAsyncOperation sending, CancellationToken cancel)
        {
            var (request, reply) = (sending.webRequest, new TaskCompletionSource<Reply>());
            var aborting = cancel.Register(request.Abort);
            sending.completed += _ =>
            {
                using (request)
                using (aborting)
                {
                    reply.SetResult(new Reply
                    {
                        Status = (int)request.responseCode,
                        RetryAfter = request.GetResponseHeader("Retry-After"),
                        Body = request.downloadHandler.text,
                    });
                }
            };
            return reply.Task;
        }
    }
}
