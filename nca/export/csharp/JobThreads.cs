using System;
using System.Threading;

namespace Nca
{
    /// <summary>A job system that makes no garbage, as Parallel.For would. The caller runs the first job.</summary>
    /// <remarks>A finalizer may dispose of it, so it has no wait handles: those could be finalized first.</remarks>
    internal sealed class JobThreads : IDisposable
    {
        readonly SemaphoreSlim[] starts;
        readonly SemaphoreSlim ends = new SemaphoreSlim(0);
        Action<int> job; // or null, to stop

        public JobThreads(int count)
        {
            starts = new SemaphoreSlim[count];
            for (int i = 1; i < count; i++)
            {
                starts[i] = new SemaphoreSlim(0);
                new Thread(index => Work((int)index)) { IsBackground = true, Name = "Nca job" }.Start(i);
            }
        }

        public void Run(int count, Action<int> next)
        {
            job = next;
            for (int i = 1; i < count; i++) starts[i].Release();
            job(0);
            for (int i = 1; i < count; i++) ends.Wait();
        }

        public void Dispose()
        {
            job = null;
            for (int i = 1; i < starts.Length; i++) starts[i].Release();
        }

        void Work(int index)
        {
            for (starts[index].Wait(); job != null; starts[index].Wait())
            {
                job(index);
                ends.Release();
            }
        }
    }
}
