// Does the steps in the file that its first argument names. See players.py and test_health.py.
using System.Globalization;
using System.Text.Json;
using InferenceEvents;

var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
culture.DateTimeFormat.TimeSeparator = "."; // As in Finland.
culture.NumberFormat.NumberDecimalSeparator = ",";
CultureInfo.CurrentCulture = CultureInfo.DefaultThreadCurrentCulture = culture;

var settings = new Settings { Game = "Kärt", Release = "1.4", Platform = "linux" };
settings.QueueFolder = args[1];
settings.Warn = message => Console.WriteLine("InferenceEvents: " + message);
var (found, deliveries, looks) = (new List<FoundAgent>(), 0, 0);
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
            .Select(agent => Agent(agent, action: 1, loads: true))
            .ToList(),
        "agents" => () => found = step[1].EnumerateArray()
            .Select(agent => Agent(agent, (float)Number(agent[2]), agent[3].GetBoolean()))
            .ToList(),
        "outcome" => () => sender.Outcome(Text(1), Text(2), Number(step[3])),
        "agent_outcome" => () =>
            sender.Outcome(UseOf(Text(1), Text(2)), Text(3), Number(step[4])),
        "decision" => () => sender.Decision(
            Text(1), Number(step[2]), step[3].Deserialize<bool?>(), step[4].Deserialize<int?>()),
        "failure" when Text(3) == null => () => sender.Failure(Text(1), Reason(Text(2))),
        "failure" => () => sender.Failure(UseOf(Text(1), Text(3)), Reason(Text(2))),
        "withdraw" => () => sender.Withdraw(Text(1)),
        "summary_seconds" => () => settings.SummarySeconds = Number(step[1]),
        "flush" => sender.Flush,
        "emptied" => () => PlayUntil(() => Directory.GetFiles(args[1]).Length == 0),
        "crash" => () => System.Diagnostics.Process.GetCurrentProcess().Kill(),
        "allocations" => () =>
        {
            Decide(Text(1), times: 1);
            var bytes = GC.GetAllocatedBytesForCurrentThread();
            Decide(Text(1), times: 1000);
            bytes = GC.GetAllocatedBytesForCurrentThread() - bytes;
            Console.WriteLine($"allocated {bytes / 1000} bytes for each");
        },
        "clock" => () => settings.UtcNow = () => DateTime.UtcNow.AddDays(step[1].GetInt32()),
        "no_threads" => () => settings.HasThreads = false,
        _ => throw new ArgumentException(Text(0)),
    };
    action();
}

void Decide(string behavior, int times)
{
    for (var i = 1; i <= times; i++)
    {
        using (sender.TimeDecision(behavior, 21))
            sender.Decision(behavior, i * 1.5, isFinite: i % 2 == 0, 21);
    }
}

static double Number(JsonElement value) =>
    double.Parse(value.ToString(), CultureInfo.InvariantCulture);

static FailureReason Reason(string text) => Enum.Parse<FailureReason>(text.Replace("-", ""), true);

static Use UseOf(string behavior, string file) =>
    new(behavior, File.Exists(file) ? Hashes.OfFile(file) : null, "CPU", 1);

static FoundAgent Agent(JsonElement agent, float action, bool loads) =>
    new(UseOf(agent[0].GetString(), agent[1].GetString()), new[] { action }, default, () =>
    {
        Console.WriteLine($"reloads {agent[0]}");
        if (!loads)
            throw new InvalidDataException();
    });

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
