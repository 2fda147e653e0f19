using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.InteropServices;
using System.Text;
using static Nca.Native;

namespace Nca
{
    /// <summary>What was fixed when the physics was exported.</summary>
    public static class Exported
    {
        public const int TicksPerSecond = Native.TicksPerSecond;
        public const int MaterialCount = Native.Materials;

        public static PhysicsKind Physics => (PhysicsKind)nca_physics();

        public static bool HasFire => World.FindPlane("fire.flame") != None;

        /// <summary>A cell's side, in metres.</summary>
        public static double CellSize => nca_cell_size();

        /// <summary>A cell's height in metres, seen from above; else 0.</summary>
        public static double Headroom => nca_headroom();

        /// <summary>The joules in a quantum of energy.</summary>
        public static double Joules => nca_quantum(MaterialCount);

        /// <summary>Every material, in the order of their numbers.</summary>
        public static IReadOnlyList<MaterialId> Materials { get; } =
            Enumerable.Range(0, MaterialCount).Select(number => new MaterialId(number)).ToArray();
    }

    /// <summary>A call that was refused, and has changed nothing.</summary>
    public sealed class NcaException : Exception
    {
        internal NcaException(Status status, string message) : base(message) => Status = status;

        public Status Status { get; }

        internal static unsafe void Check(Status status)
        {
            if (status != Status.Ok) throw new NcaException(status, Utf8.Read(nca_explain(status)));
        }
    }

    internal static unsafe class Utf8
    {
        const int LongestOnTheStack = 256;

        public delegate int Lookup(byte* name);

        public static string Read(byte* text) => Marshal.PtrToStringUTF8((IntPtr)text);

        /// <summary>The number that has a name. A short name allocates nothing.</summary>
        public static int Find(string name, Lookup lookup)
        {
            int size = Encoding.UTF8.GetByteCount(name ?? throw new ArgumentNullException(nameof(name)));
            if (size > LongestOnTheStack)
                fixed (byte* text = Encoding.UTF8.GetBytes(name + "\0")) return lookup(text);
            byte* bytes = stackalloc byte[size + 1];
            fixed (char* letters = name) Encoding.UTF8.GetBytes(letters, name.Length, bytes, size);
            bytes[size] = 0;
            return lookup(bytes);
        }
    }
}
