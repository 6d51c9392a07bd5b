// Does the steps in the file that its first argument names. See tests/senders/players.py.
using System.Globalization;
using System.Text.Json;
using InferenceEvents;

var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
culture.DateTimeFormat.TimeSeparator = "."; // As in Finland.
CultureInfo.CurrentCulture = CultureInfo.DefaultThreadCurrentCulture = culture;

var settings = new Settings { Game = "Kärt", Release = "1.4", Platform = "linux" };
settings.QueueFolder = args[1];
settings.Warn = message => Console.WriteLine("InferenceEvents: " + message);
var (found, deliveries, looks) = (new List<Use>(), 0, 0);
using var sender = new Sender(settings, new HttpTransport(), () =>
{
    looks++;
    return found;
});
sender.Delivered += () => deliveries++;

foreach (var step in JsonDocument.Parse(File.ReadAllText(args[0])).RootElement.EnumerateArray())
{
    string Text(int index) => step[index].GetString();
    var before = (deliveries, looks);
    Action action = Text(0) switch
    {
        "start" => () => sender.Start(Text(1), Text(2)),
        "stop" => sender.Stop,
        "report" => () =>
            sender.Report(new Use(Text(1), Hashes.OfFile(Text(2)), Text(3), step[4].GetInt32())),
        "label" => () => settings.Labels[Text(1)] = Text(2),
        "delivered" => () => PlayUntil(() => deliveries > before.deliveries),
        "look" => () => PlayUntil(() => looks > before.looks || !sender.IsOn),
        "until" => () =>
        {
            Console.WriteLine("waiting");
            PlayUntil(() => File.Exists(Text(1)));
        },
        "load_level" => () => found = step[2].EnumerateArray()
            .Where(agent => agent[1].GetString() != "")
            .Select(agent =>
                new Use(agent[0].GetString(), Hashes.OfFile(agent[1].GetString()), "CPU", 1))
            .ToList(),
        "clock" => () => settings.UtcNow = () => DateTime.UtcNow.AddDays(step[1].GetInt32()),
        "no_threads" => () => settings.HasThreads = false,
        _ => throw new ArgumentException(Text(0)),
    };
    action();
}

void PlayUntil(Func<bool> isDone)
{
    for (sender.Update(); !isDone(); sender.Update())
        Thread.Sleep(8);
}

sealed class HttpTransport : ITransport
{
    readonly HttpClient _client = new(new HttpClientHandler { AllowAutoRedirect = false });

    public async Task<Reply> Post(
        string url, Dictionary<string, string> headers, byte[] body, CancellationToken cancel)
    {
        var request = new HttpRequestMessage(HttpMethod.Post, url);
        request.Content = new ByteArrayContent(body);
        foreach (var (name, value) in headers)
            request.Headers.Add(name, value);
        using var response = await _client.SendAsync(request, cancel);
        return new Reply
        {
            Status = (int)response.StatusCode,
            RetryAfter = response.Headers.RetryAfter?.ToString(),
            Body = await response.Content.ReadAsStringAsync(cancel),
        };
    }
}
