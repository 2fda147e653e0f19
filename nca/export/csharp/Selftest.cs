// Runs a level, holds it to the checksums that Python gave, and prints the last.
// Halfway, the world goes through a save, and on to two threads.
using System;
using System.IO;
using System.Text.RegularExpressions;
using Nca;

static class Selftest
{
    static int Main(string[] paths)
    {
        var world = World.Load(File.ReadAllBytes(paths[0]));
        var vectors = Regex.Matches(File.ReadAllText(paths[1]), @"""ticks"": (\d+),\s*""checksum"": ""(\w+)""");
        long start = world.Tick;
        for (int i = 0; i < vectors.Count; i++)
        {
            if (i == vectors.Count / 2)
            {
                using (var old = world) world = World.Load(old.Save());
                world.SetThreads(2);
            }
            string ticks = vectors[i].Groups[1].Value, right = vectors[i].Groups[2].Value;
            world.Step((int)(start + long.Parse(ticks) - world.Tick));
            if (world.Checksum().ToString("x16") == right) continue;
            Console.Error.WriteLine($"after {ticks} ticks: {world.Checksum():x16}, but Python gave {right}");
            return 1;
        }
        using (world) Console.WriteLine(world.Checksum().ToString("x16"));
        return vectors.Count > 0 ? 0 : 1;
    }
}
