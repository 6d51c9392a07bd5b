using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text;

namespace InferenceEvents
{
    /// <summary>
    /// The events that the collector has not answered for, each in a file of its own. Sending one
    /// twice does no harm, so two copies of a game need no lock. Every method runs as a job.
    /// </summary>
    sealed class EventQueue
    {
        const int k_MaxEvents = 1000;
        const string k_Suffix = ".event";
        // The label of an event that took the place of older ones. It says how many.
        const string k_Dropped = "dropped_events";

        readonly string m_Folder;
        readonly Action<string> m_Warn;
        // The oldest first. Where the disk cannot be written, they are sent from here all the same.
        readonly List<(string Id, string Text)> m_Events = new List<(string, string)>();
        readonly HashSet<string> m_Postponed = new HashSet<string>();

        public EventQueue(Settings settings) =>
            (m_Folder, m_Warn) = (settings.QueueFolder, settings.Warn);

        public void Open()
        {
            foreach (var id in IdsOnDisk())
            {
                OnDisk(id, path =>
                {
                    var text = File.ReadAllText(path, Encoding.UTF8);
                    // A power cut leaves a file empty, short or with NULs. Labels end each event.
                    if (text.StartsWith('{') && text.EndsWith("}}", StringComparison.Ordinal))
                    {
                        m_Events.Add((id, text));
                        return;
                    }
                    m_Warn($"{path} is damaged, so its event is lost.");
                    File.Delete(path);
                });
            }
        }

        public void Add(Dictionary<string, object> values)
        {
            var dropped = m_Events.Take(m_Events.Count + 1 - k_MaxEvents).ToList();
            if (dropped.Count > 0)
            {
                var labels = (Dictionary<string, object>)values["labels"];
                labels[k_Dropped] = $"{dropped.Sum(old => 1 + Json.Number(old.Text, k_Dropped))}";
                Remove(dropped.Select(old => old.Id));
            }
            var (id, text) = ((string)values["event_id"], Json.Of(values));
            m_Events.Add((id, text));
            OnDisk(id, path =>
            {
                Directory.CreateDirectory(m_Folder);
                File.WriteAllBytes(path + ".part", Encoding.UTF8.GetBytes(text));
                File.Move(path + ".part", path);
            });
        }

        public List<(string Id, string Text)> Oldest(int count) =>
            m_Events.Where(queued => !m_Postponed.Contains(queued.Id)).Take(count).ToList();

        /// <summary>They stay on disk for the next launch, and hold no other event up.</summary>
        public void Postpone(IEnumerable<string> ids) => m_Postponed.UnionWith(ids);

        public void Remove(IEnumerable<string> ids)
        {
            var gone = ids.ToHashSet();
            m_Postponed.ExceptWith(gone);
            m_Events.RemoveAll(queued => gone.Contains(queued.Id));
            foreach (var id in gone.Where(id => File.Exists(PathOf(id))))
                OnDisk(id, File.Delete);
        }

        public void Erase() => Remove(IdsOnDisk());

        IEnumerable<string> IdsOnDisk() =>
            (Directory.Exists(m_Folder)
                ? Directory.GetFiles(m_Folder, "*" + k_Suffix)
                : Array.Empty<string>())
            .Select(path => Path.GetFileNameWithoutExtension(path))
            .OrderBy(id => id, StringComparer.Ordinal);

        string PathOf(string id) => Path.Combine(m_Folder, id + k_Suffix);

        void OnDisk(string id, Action<string> use)
        {
            try
            {
                use(PathOf(id));
            }
            catch (Exception error) when (error is IOException or UnauthorizedAccessException)
            {
                m_Warn($"The queue cannot be kept on disk, so events may be lost. {error.Message}");
            }
        }
    }
}
