// Hosts Microsoft's Durable Task, queue and timer extensions, and hands every invocation to a Node worker on loopback.
// Usage: host <worker url> <host.json>, with AzureWebJobsStorage set.
using System.Reflection;
using System.Reflection.Emit;
using Azure.Storage.Queues.Models;
using Microsoft.Azure.WebJobs;
using Microsoft.Azure.WebJobs.Extensions.DurableTask;
using Microsoft.Azure.WebJobs.Host;
using Microsoft.Azure.WebJobs.Host.Config;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

Environment.SetEnvironmentVariable("FUNCTIONS_WORKER_RUNTIME", "node");
Worker.Http.BaseAddress = new Uri(args[0]);
var functions = Stubs.Emit((JArray)await Worker.Post("functions", new JObject()));

using var host = new HostBuilder()
    .ConfigureAppConfiguration(config =>
    {
        // The extensions read host.json under this root, as they do in the Functions host. Variables override it.
        var hostJson = new ConfigurationBuilder().AddJsonFile(Path.GetFullPath(args[1])).Build();
        config
            .AddInMemoryCollection(hostJson.AsEnumerable().Select(pair => KeyValuePair.Create($"AzureWebJobs:{pair.Key}", pair.Value)))
            .AddEnvironmentVariables();
    })
    .ConfigureWebJobs(jobs => jobs.AddAzureStorageCoreServices().AddAzureStorageQueues().AddTimers().AddDurableTask())
    .ConfigureServices(services => services
        .AddSingleton<ITypeLocator>(new Locator(functions, typeof(Startup)))
        .AddSingleton<IWebHookProvider, WebHooks>()
        // The shortest lease allowed, so that a host soon takes over the timers of one that was killed.
        .Configure<SingletonOptions>(locks => (locks.ListenerLockPeriod, locks.LockPeriod) = (TimeSpan.FromSeconds(15), TimeSpan.FromSeconds(15))))
    .ConfigureLogging(log => log.AddSimpleConsole(console => console.SingleLine = true).SetMinimumLevel(LogLevel.Warning))
    .UseConsoleLifetime()
    .Build();

// The test holds the other end of standard input, so this process cannot outlive it.
new Thread(() => { Console.In.ReadToEnd(); Environment.Exit(1); }) { IsBackground = true }.Start();

await host.StartAsync();
await host.Services.GetRequiredService<IJobHost>().CallAsync(nameof(Startup.AnnounceClient));
await host.WaitForShutdownAsync();

public static class Startup
{
    // The worker gives this binding to every function that asks for a durable client.
    [NoAutomaticTrigger]
    public static Task AnnounceClient([DurableClient] string client) => Worker.Post("ready", new JObject { ["client"] = client });
}

public static class Worker
{
    public static readonly HttpClient Http = new(new SocketsHttpHandler { UseProxy = false }) { Timeout = TimeSpan.FromMinutes(30) };

    public static async Task<JToken> Post(string path, JObject body)
    {
        using var reply = await Http.PostAsync(path, new StringContent(body.ToString(Formatting.None)));
        return Parse(await reply.EnsureSuccessStatusCode().Content.ReadAsStringAsync());
    }

    // The default parse would rewrite date-like text inside inputs.
    static JToken Parse(string json) => JToken.Load(new JsonTextReader(new StringReader(json)) { DateParseHandling = DateParseHandling.None });

    // Task.Run keeps the I/O off the orchestration thread, which the extension blocks on.
    static Task<object?> Invoke(string name, JObject trigger, JObject? metadata = null) => Task.Run<object?>(async () =>
    {
        var reply = await Post("invoke", new JObject { ["name"] = name, ["trigger"] = trigger, ["metadata"] = metadata });
        if (reply["error"] is { } error) throw new Exception($"Result: Failure\nException: {error["message"]}\nStack: {error["stack"]}");
        var value = reply["returnValue"];
        if (value?["json"] is { } json) return Parse((string)json!);
        return ((value?["string"] ?? value?["int"] ?? value?["double"]) as JValue)?.Value;
    });

    static JObject Text(string? text) => text is null ? [] : new JObject { ["string"] = text };

    public static Task<object?> Durable(string name, string? payload) => Invoke(name, Text(payload));

    public static Task Queue(string name, QueueMessage message) => Invoke(name, Text(message.Body.ToString()), new JObject
    {
        ["Id"] = Text(message.MessageId),
        ["DequeueCount"] = new JObject { ["int"] = message.DequeueCount },
        ["QueueTrigger"] = Text(message.Body.ToString()),
    });

    public static Task Timer(string name, TimerInfo timer) => Invoke(name, new JObject
    {
        ["json"] = JsonConvert.SerializeObject(new { timer.IsPastDue, timer.ScheduleStatus }),
    });
}

// WebJobs finds functions by reflection, so each Node function gets a method that calls Worker with its name.
static class Stubs
{
    public static Type Emit(JArray functions)
    {
        var type = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("NodeFunctions"), AssemblyBuilderAccess.Run)
            .DefineDynamicModule("NodeFunctions").DefineType("Functions", TypeAttributes.Public);
        foreach (var function in functions)
        {
            var (name, trigger) = ((string)function["name"]!, function["trigger"]!);
            (string Target, CustomAttributeBuilder Attribute)? stub = (string?)trigger["type"] switch
            {
                "orchestrationTrigger" => (nameof(Worker.Durable), Attribute<OrchestrationTriggerAttribute>()),
                "activityTrigger" => (nameof(Worker.Durable), Attribute<ActivityTriggerAttribute>()),
                "queueTrigger" => (nameof(Worker.Queue), Attribute<QueueTriggerAttribute>((string)trigger["queueName"]!)),
                "timerTrigger" => (nameof(Worker.Timer), Attribute<TimerTriggerAttribute>((string)trigger["schedule"]!)),
                _ => null, // The worker serves HTTP itself.
            };
            if (stub is not { } found) continue;
            var target = typeof(Worker).GetMethod(found.Target)!;
            var method = type.DefineMethod(name, MethodAttributes.Public | MethodAttributes.Static, target.ReturnType, [target.GetParameters()[1].ParameterType]);
            method.SetCustomAttribute(Attribute<FunctionNameAttribute>(name));
            method.DefineParameter(1, ParameterAttributes.None, "trigger").SetCustomAttribute(found.Attribute);
            var code = method.GetILGenerator();
            code.Emit(OpCodes.Ldstr, name);
            code.Emit(OpCodes.Ldarg_0);
            code.Emit(OpCodes.Call, target);
            code.Emit(OpCodes.Ret);
        }
        return type.CreateType();
    }

    static CustomAttributeBuilder Attribute<T>(params string[] values) =>
        new(typeof(T).GetConstructor([.. values.Select(_ => typeof(string))])!, values);
}

class Locator(params Type[] types) : ITypeLocator
{
    public IReadOnlyList<Type> GetTypes() => types;
}

// The client binding needs some absolute address for its management links; nothing listens there.
class WebHooks : IWebHookProvider
{
    public Uri GetUrl(IExtensionConfigProvider extension) => new("http://127.0.0.1:1/runtime/webhooks/durabletask?code=system-key");
}
