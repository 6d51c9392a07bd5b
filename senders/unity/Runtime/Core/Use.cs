namespace InferenceEvents
{
    /// <summary>A behavior runs a model on a device.</summary>
    public readonly struct Use
    {
        public readonly string Behavior;
        public readonly string FileSha256;
        public readonly string Device;
        public readonly int? AgentCount;

        public Use(string behavior, string fileSha256, string device = null, int? agentCount = null)
        {
            Behavior = behavior ?? "";
            FileSha256 = fileSha256?.ToLowerInvariant();
            // ML-Agents says ComputeShader where the docs say compute_shader.
            Device = device?.Replace("_", "").ToLowerInvariant().Replace("shader", "_shader");
            AgentCount = agentCount;
        }

        internal (string, string, string) Key => (Behavior, FileSha256, Device);
    }
}
