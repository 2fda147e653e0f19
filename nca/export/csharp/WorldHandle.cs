using System;
using System.Runtime.InteropServices;

namespace Nca
{
    /// <summary>The game's own memory, for a world to live in. Neither call may throw.</summary>
    public interface IAllocator
    {
        /// <summary>Aligned to 16 bytes, or zero if there is none.</summary>
        IntPtr Allocate(long bytes);

        void Release(IntPtr memory);
    }

    /// <summary>The game's own job system. It calls <paramref name="job"/> once for each index below
    /// <paramref name="count"/>, in any order and on any threads, and returns when all have returned.</summary>
    public delegate void JobRunner(int count, Action<int> job);

    internal struct Allocator
    {
        public IntPtr Allocate, Release, Context;
    }

    /// <summary>Owns an nca_world, and what that calls back into. No exception may cross the C code.</summary>
    internal sealed unsafe class WorldHandle : SafeHandle
    {
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        delegate IntPtr AllocateCall(IntPtr context, UIntPtr bytes);

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        delegate void ReleaseCall(IntPtr context, IntPtr memory);

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        delegate void RunCall(IntPtr context, IntPtr world, int count);

        // IL2CPP can call back only into a static method that has an attribute of this name.
        sealed class MonoPInvokeCallbackAttribute : Attribute
        {
            public MonoPInvokeCallbackAttribute(Type type) { }
        }

        // It has no way back to the handle, so that a world which is dropped is still collected.
        sealed class Callbacks
        {
            public IAllocator Allocator;
            public JobRunner Runner;
            public JobThreads Threads;
            public Action<int> Job;
            public Exception Failure;
        }

        public delegate Status Maker(Allocator* allocator, IntPtr* world);

        static readonly AllocateCall allocate = Allocate;
        static readonly ReleaseCall release = Release;
        static readonly RunCall run = Run;
        readonly Callbacks callbacks = new Callbacks();
        GCHandle context;

        public WorldHandle(IAllocator allocator, Maker make) : base(IntPtr.Zero, true)
        {
            if (Native.nca_material_count() != Native.Materials)
                throw new NcaException(Status.OtherTable, "the plug-in is of another export: run build.sh again");
            callbacks.Allocator = allocator;
            context = GCHandle.Alloc(callbacks);
            var own = new Allocator
            {
                Allocate = Marshal.GetFunctionPointerForDelegate(allocate),
                Release = Marshal.GetFunctionPointerForDelegate(release),
                Context = GCHandle.ToIntPtr(context),
            };
            IntPtr world;
            Status status = make(allocator == null ? null : &own, &world);
            if (status != Status.Ok) context.Free();
            NcaException.Check(status);
            SetHandle(world);
            callbacks.Job = JobOf(world);
        }

        public override bool IsInvalid => handle == IntPtr.Zero;

        /// <summary>What a job runner has thrown.</summary>
        public Exception Failure => callbacks.Failure;

        public void SetThreads(int count, JobRunner runner)
        {
            IntPtr call = Marshal.GetFunctionPointerForDelegate(run);
            NcaException.Check(Native.nca_set_threads(this, count, call, (void*)GCHandle.ToIntPtr(context)));
            callbacks.Threads?.Dispose();
            callbacks.Threads = runner == null ? new JobThreads(count) : null;
            callbacks.Runner = runner ?? callbacks.Threads.Run;
        }

        protected override bool ReleaseHandle()
        {
            callbacks.Threads?.Dispose();
            Native.nca_destroy(handle);
            context.Free();
            return true;
        }

        static Action<int> JobOf(IntPtr world) => index => Native.nca_run_job(world, index);

        static Callbacks At(IntPtr context) => (Callbacks)GCHandle.FromIntPtr(context).Target;

        [MonoPInvokeCallback(typeof(AllocateCall))]
        static IntPtr Allocate(IntPtr context, UIntPtr bytes)
        {
            try { return At(context).Allocator.Allocate((long)bytes.ToUInt64()); }
            catch (OutOfMemoryException) { return IntPtr.Zero; }
        }

        [MonoPInvokeCallback(typeof(ReleaseCall))]
        static void Release(IntPtr context, IntPtr memory) => At(context).Allocator.Release(memory);

        [MonoPInvokeCallback(typeof(RunCall))]
        static void Run(IntPtr context, IntPtr world, int count)
        {
            Callbacks own = At(context);
            try { if (own.Failure == null) own.Runner(count, own.Job); }
            catch (Exception failure) { own.Failure = failure; }
        }
    }
}
