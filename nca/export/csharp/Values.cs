// Each of these is laid out as its struct or its list is in nca.h.
using System.Numerics;

namespace Nca
{
    /// <summary>A cell. X runs right, and Y down.</summary>
    public readonly struct Place
    {
        public readonly int X, Y;

        public Place(int x, int y)
        {
            X = x;
            Y = y;
        }

        public override string ToString() => $"({X}, {Y})";
    }

    /// <summary>A rectangle of cells, from its top left one.</summary>
    public readonly struct Region
    {
        public readonly int X, Y, Width, Height;

        public Region(int x, int y, int width, int height)
        {
            X = x;
            Y = y;
            Width = width;
            Height = height;
        }

        public override string ToString() => $"{Width} by {Height} at ({X}, {Y})";
    }

    /// <summary>Open cells that are joined by their faces. An open door joins two rooms.</summary>
    public readonly struct Room
    {
        /// <summary>In cubic metres: all of it, and what liquid and powder leave free.</summary>
        public readonly double Volume, GasVolume;

        /// <summary>In pascals, were the gas spread over its volume; and in kelvin, by heat capacity.</summary>
        public readonly double Pressure, Temperature;

        /// <summary>How many cells it has, and the first in its top row.</summary>
        public readonly int Cells, FirstX;

        public readonly Region Bounds;
    }

    /// <summary>A watch's value went past its level.</summary>
    public readonly struct WatchEvent
    {
        public readonly long Tick;
        public readonly double Value;
        public readonly int Watch, X, Y;
        public readonly Quantity Quantity;
    }

    /// <summary>An exact count of quanta. A map's energy can pass 64 bits.</summary>
    public readonly struct Total
    {
        public readonly long High;
        public readonly ulong Low;

        public BigInteger Exact => ((BigInteger)High << 64) + Low;

        public double Value => Native.nca_total_value(this);
    }
}
