using System;
using System.Runtime.InteropServices;
using System.Text;
using static Nca.Native;

namespace Nca
{
    /// <summary>A grid of heat, liquids, gases and sand, which gives the bits that Python gives.</summary>
    /// <remarks>X runs right and Y down. Units are kg, m, s, K, J and Pa. A call that is refused throws an
    /// <see cref="NcaException"/>, and has changed nothing. Use a world from one thread at a time.</remarks>
    public sealed unsafe partial class World : IDisposable
    {
        readonly WorldHandle handle;
        double owed; // ticks

        World(IAllocator allocator, WorldHandle.Maker make)
        {
            handle = new WorldHandle(allocator, make);
            Width = nca_width(handle);
            Height = nca_height(handle);
        }

        /// <summary>A world of vacuum.</summary>
        public static World Create(int width, int height, IAllocator allocator = null) =>
            new World(allocator, (own, made) => nca_create_with(own, width, height, made));

        /// <summary>From a text map: one character a cell, one line a row.</summary>
        public static World FromText(string text, IAllocator allocator = null) =>
            FromBytes(Encoding.UTF8.GetBytes(text), allocator, isText: true);

        /// <summary>From what <see cref="Save()"/> or Python's nca.export.c_save gave, such as NcaLevel.bytes.</summary>
        public static World Load(ReadOnlySpan<byte> save, IAllocator allocator = null) =>
            FromBytes(save, allocator, isText: false);

        public int Width { get; }

        public int Height { get; }

        public Region Bounds => new Region(0, 0, Width, Height);

        public long Tick => nca_tick(handle);

        /// <summary>How many tiles the last tick computed.</summary>
        public int AwakeTiles => (int)nca_awake_tiles(handle);

        /// <summary>With the format "x16", it is Python's.</summary>
        public ulong Checksum() => nca_checksum(handle);

        /// <summary>It allocates nothing.</summary>
        public void Step(int ticks = 1)
        {
            if (ticks < 0) throw new ArgumentOutOfRangeException(nameof(ticks));
            nca_step(handle, ticks);
            if (handle.Failure == null) return;
            Dispose();
            throw new InvalidOperationException("The job runner threw within a tick, so the world is lost.", handle.Failure);
        }

        /// <summary>Runs the ticks that are due after a frame, and returns how many. It drops any beyond
        /// <paramref name="mostTicks"/>, so that a slow machine slows the world and not the game.</summary>
        public int Advance(double seconds, int mostTicks = 4)
        {
            if (!(seconds >= 0) || double.IsInfinity(seconds)) throw new ArgumentOutOfRangeException(nameof(seconds));
            owed += seconds * TicksPerSecond;
            int ticks = (int)Math.Min(owed, mostTicks);
            owed %= 1;
            Step(ticks);
            return ticks;
        }

        /// <summary>Shares each tick among 1 to 256 jobs, with the same bits. Without a runner, the world
        /// starts threads of its own.</summary>
        public void SetThreads(int count, JobRunner runner = null) => handle.SetThreads(count, runner);

        public byte[] Save()
        {
            var bytes = new byte[Save(Span<byte>.Empty)];
            Save(bytes);
            return bytes;
        }

        /// <summary>Returns the save's size, and writes it if it fits.</summary>
        public long Save(Span<byte> bytes)
        {
            fixed (byte* to = &MemoryMarshal.GetReference(bytes))
                return (long)nca_save(handle, to, (UIntPtr)bytes.Length);
        }

        public void Dispose() => handle.Dispose();

        static World FromBytes(ReadOnlySpan<byte> bytes, IAllocator allocator, bool isText)
        {
            fixed (byte* first = &MemoryMarshal.GetReference(bytes))
            {
                byte* start = first;
                var size = (UIntPtr)bytes.Length;
                return new World(allocator, (own, made) =>
                    isText ? nca_from_text_with(own, start, size, made) : nca_load_with(own, start, size, made));
            }
        }

        /// <summary>Where so many results go. An empty span wants none, and gives null.</summary>
        static ref T Optional<T>(Span<T> results, long count) where T : struct =>
            ref results.IsEmpty ? ref MemoryMarshal.GetReference(default(Span<T>)) : ref Sized(results, count);

        static ref T Sized<T>(Span<T> results, long count) where T : struct
        {
            if (results.Length < count) throw new ArgumentException($"The span holds {results.Length}, but {count} are needed.");
            return ref MemoryMarshal.GetReference(results);
        }
    }
}
