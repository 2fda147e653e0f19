// What the library promises besides Python's answers.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.InteropServices;
using System.Threading.Tasks;
using Nca;

static class Promises
{
    static readonly string map = string.Join("\n", Enumerable.Repeat("#~_*~~__" + new string('~', 62), 20).Concat(Enumerable.Repeat(new string('_', 70), 20)));

    sealed class Counting : IAllocator
    {
        public readonly HashSet<IntPtr> Live = new HashSet<IntPtr>();
        public int Left = int.MaxValue;

        public IntPtr Allocate(long bytes)
        {
            if (Left-- <= 0) throw new OutOfMemoryException();
            IntPtr memory = Marshal.AllocHGlobal((IntPtr)bytes);
            Live.Add(memory);
            return memory;
        }

        public void Release(IntPtr memory)
        {
            Holds(Live.Remove(memory), "only what was allocated is released");
            Marshal.FreeHGlobal(memory);
        }
    }

    static void Main()
    {
        using (var world = World.FromText(map))
        {
            RefusalsChangeNothing(world);
            PicturesAgree(world);
            AFrameMakesNoGarbage(world);
        }
        Holds(Exported.HasFire, "the export knows of its fire");
        JobsGiveTheSameBits();
        MemoryIsGivenBack();
    }

    static void Holds(bool condition, string promise)
    {
        if (!condition) throw new Exception($"It is not so that {promise}.");
    }

    static void Throws<T>(string message, Action call) where T : Exception
    {
        try { call(); }
        catch (T error) when (error.Message.Contains(message)) { return; }
        throw new Exception($"No {typeof(T).Name} said: {message}");
    }

    static void RefusalsChangeNothing(World world)
    {
        ulong before = world.Checksum();
        Throws<NcaException>("outside the map", () => world.Dig(70, 0));
        Throws<NcaException>("no material \"watr\"", () => world.Add(1, 0, "watr", 1));
        Throws<NcaException>("no material", () => MaterialId.Named(new string('é', 1 << 20)));
        Throws<NcaException>("name one material", () => world.OpenEdge(Edge.Top, "gas", 1));
        Throws<NcaException>("damaged", () => World.Load(new byte[0]));
        Throws<ArgumentException>("2800 are needed", () => world.Read(Quantity.Pressure, world.Bounds, new float[2799]));
        Throws<ArgumentException>("11200 are needed", () => world.PaintChanges(new byte[2800]));
        Throws<ArgumentException>("2 are needed", () => world.Dig(new[] { new Place(0, 0), new Place(1, 0) }, new Parcel[1]));
        Holds(world.Checksum() == before, "a refusal changes nothing");
    }

    static void PicturesAgree(World world)
    {
        byte[] kept = new byte[11200], upsideDown = new byte[11200], upright = new byte[11200];
        Holds(world.PaintChanges(kept, bottomUp: true) && !world.PaintChanges(kept, bottomUp: true), "a tile is painted once");
        world.Build(66, 37, "ice");
        world.PaintChanges(kept, bottomUp: true);
        world.Paint(world.Bounds, upsideDown, bottomUp: true);
        world.Paint(upright);
        Holds(kept.SequenceEqual(upsideDown), "the changes keep a picture whole");
        Holds(Enumerable.Range(0, 11200).All(i => kept[i] == upright[(39 - i / 280) * 280 + i % 280]), "it is upside down");
        Holds(upright[4 * 3] == MaterialId.Named("ice").Colour >> 16, "ice has its colour");
    }

    static void AFrameMakesNoGarbage(World world)
    {
        var pixels = new byte[11200];
        var events = new WatchEvent[4];
        var cells = new[] { new Place(5, 5), new Place(6, 5) };
        world.SetThreads(3);
        long before = 0;
        for (int frame = 0; frame < 12; frame++)
        {
            if (frame == 4) before = GC.GetAllocatedBytesForCurrentThread();
            world.Advance(1 / 32.0);
            world.Put(9, 9, world.Dig(9, 9));
            world.Add(cells, "water", 1);
            world.RoomAt(5, 30);
            world.TakeEvents(events);
            world.PaintChanges(pixels);
        }
        long made = GC.GetAllocatedBytesForCurrentThread() - before;
        Holds(made == 0, $"{made} bytes are none");
        Holds(world.Tick == 12 * 15 / 32 && world.Advance(60) == 4, "the world keeps time, but does not chase it");
    }

    static void JobsGiveTheSameBits()
    {
        using (World alone = World.FromText(map), shared = World.FromText(map))
        {
            int calls = 0;
            shared.SetThreads(4, (count, job) => { calls++; Parallel.For(0, count, job); });
            GC.Collect();
            alone.Step(3);
            shared.Step(3);
            Holds(calls > 0 && alone.Checksum() == shared.Checksum(), "the game's jobs give the same bits");
            shared.SetThreads(2, (count, job) => { throw new TimeoutException(); });
            Throws<InvalidOperationException>("job runner", () => shared.Step());
            Throws<ObjectDisposedException>("", () => shared.Dig(0, 0));
        }
    }

    static void MemoryIsGivenBack()
    {
        var memory = new Counting();
        using (var world = World.Create(9, 9, memory))
        {
            world.AddDoor(1, 1, "ice");
            Holds(memory.Live.Count > 0, "the allocator is used");
            world.Dispose();
        }
        memory.Left = 1;
        Throws<NcaException>("too little memory", () => World.FromText(map, memory));
        Holds(memory.Live.Count == 0, "all memory is given back");
    }
}
