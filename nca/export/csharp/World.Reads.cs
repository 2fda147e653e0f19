using System;
using static System.Runtime.InteropServices.MemoryMarshal;
using static Nca.Native;
using static Nca.NcaException;

namespace Nca
{
    // Reads change nothing, and allocate nothing. Those of one number give 0, or none, off the map.
    public sealed unsafe partial class World
    {
        const int PixelBytes = 4, TilesAtOnce = 64;
        static readonly Utf8.Lookup planes = nca_plane;

        /// <summary>A copy of all that is in a cell.</summary>
        public Parcel Cell(int x, int y)
        {
            Parcel all;
            Check(nca_cell(handle, x, y, &all));
            return all;
        }

        public double Mass(int x, int y, MaterialId material) => nca_mass(handle, x, y, material.Number);

        /// <summary>Vacuum reads as the mean of the world's matter.</summary>
        public double Temperature(int x, int y) => nca_temperature(handle, x, y);

        public double Pressure(int x, int y) => nca_pressure(handle, x, y);

        /// <summary>The watts that its fuel gave off in the last tick.</summary>
        public double Burning(int x, int y) => Value(x, y, Quantity.Burning);

        public MaterialId SolidAt(int x, int y) => new MaterialId(nca_solid(handle, x, y));

        /// <summary>The solid, else what fills most of the cell, else none.</summary>
        public MaterialId MaterialAt(int x, int y) => new MaterialId(nca_material_at(handle, x, y));

        public double Value(int x, int y, Quantity quantity) => nca_value(handle, x, y, (int)quantity);

        public int PlaneValue(int x, int y, string plane) => nca_plane_value(handle, x, y, Plane(plane));

        /// <summary>Row by row. With <paramref name="bottomUp"/> the lowest comes first, as in Unity's textures.</summary>
        public void Read(Quantity quantity, Region region, Span<float> values, bool bottomUp = false)
        {
            fixed (float* to = &Sized(values, Area(region)))
                Check(nca_read_floats(handle, region.X, region.Y, region.Width, region.Height, (int)quantity,
                    to + TopRow(region, bottomUp), Stride(region, bottomUp)));
        }

        public void Read(Quantity quantity, Region region, Span<double> values, bool bottomUp = false)
        {
            fixed (double* to = &Sized(values, Area(region)))
                Check(nca_read(handle, region.X, region.Y, region.Width, region.Height, (int)quantity,
                    to + TopRow(region, bottomUp), Stride(region, bottomUp)));
        }

        /// <summary>A byte each of red, green, blue and alpha, for each cell of the map.</summary>
        public void Paint(Span<byte> pixels)
        {
            fixed (byte* to = &Sized(pixels, PixelBytes * Area(Bounds))) nca_paint(handle, to);
        }

        public void Paint(Region region, Span<byte> pixels, bool bottomUp = false)
        {
            fixed (byte* to = &Sized(pixels, PixelBytes * Area(region)))
                Paint(region, to + PixelBytes * TopRow(region, bottomUp), Stride(region, bottomUp));
        }

        /// <summary>Keeps a picture of the whole map up to date, by <see cref="TakeChangedTiles"/>. Returns
        /// whether it painted any.</summary>
        public bool PaintChanges(Span<byte> pixels, bool bottomUp = false)
        {
            Region* tiles = stackalloc Region[TilesAtOnce];
            int stride = Stride(Bounds, bottomUp), count;
            bool any = false;
            fixed (byte* to = &Sized(pixels, PixelBytes * Area(Bounds)))
                for (; (count = nca_changed_tiles(handle, double.PositiveInfinity, (int*)tiles, TilesAtOnce)) > 0; any = true)
                    for (Region* tile = tiles; tile < tiles + count; tile++)
                        Paint(*tile, to + PixelBytes * (TopRow(Bounds, bottomUp) + (long)tile->Y * stride + tile->X), stride);
            return any;
        }

        /// <summary>The tiles whose matter changed since they were last taken, or a temperature by over
        /// <paramref name="kelvin"/>; at first, all. Returns how many it wrote. The rest wait.</summary>
        public int TakeChangedTiles(Span<Region> tiles, double kelvin = double.PositiveInfinity)
        {
            fixed (Region* to = &GetReference(tiles)) return nca_changed_tiles(handle, kelvin, (int*)to, tiles.Length);
        }

        /// <summary>Null in a solid. Each span is empty, or gets a value for each of
        /// <see cref="Exported.Materials"/>: its kg, and its share of the gas's moles.</summary>
        public Room? RoomAt(int x, int y, Span<double> masses = default(Span<double>), Span<double> gases = default(Span<double>))
        {
            if (SolidAt(x, y) != MaterialId.None) return null;
            Room room;
            fixed (double* kg = &Optional(masses, Materials), shares = &Optional(gases, Materials))
                Check(nca_room_at(handle, x, y, &room, kg, shares));
            return room;
        }

        /// <summary>Returns how many cells the room has, and writes the first that fit, row by row.</summary>
        public int GetRoomCells(int x, int y, Span<Place> cells)
        {
            fixed (Place* to = &GetReference(cells)) return nca_room_cells(handle, x, y, (int*)to, cells.Length);
        }

        /// <summary>Returns how many there are, and writes the first that fit. Each cell's label is its
        /// room's place among them, or -1.</summary>
        public int GetRooms(Span<Room> rooms, Span<int> labels = default(Span<int>))
        {
            fixed (Room* to = &GetReference(rooms))
            fixed (int* each = &Optional(labels, Area(Bounds)))
                return nca_rooms(handle, to, rooms.Length, each);
        }

        /// <summary>One for each of <see cref="Exported.Materials"/>, and then the energy. They always equal
        /// those at the start plus the ledger.</summary>
        public void GetTotals(Span<Total> totals)
        {
            fixed (Total* to = &Sized(totals, Materials + 1)) nca_totals(handle, to);
        }

        public void GetLedger(Span<Total> net, Cause cause = Cause.Anything)
        {
            fixed (Total* to = &Sized(net, Materials + 1)) nca_ledger(handle, cause, to);
        }

        void Paint(Region region, byte* topLeft, int stride) =>
            Check(nca_paint_rectangle(handle, region.X, region.Y, region.Width, region.Height, topLeft, stride));

        internal static int FindPlane(string name) => Utf8.Find(name, planes);

        static int Plane(string name)
        {
            int plane = FindPlane(name);
            return plane != None ? plane : throw new NcaException(Status.NotFound, $"there is no plane \"{name}\"");
        }

        static long Area(Region region) => (long)region.Width * region.Height;

        static long TopRow(Region region, bool bottomUp) => bottomUp ? Area(region) - region.Width : 0;

        static int Stride(Region region, bool bottomUp) => bottomUp ? -region.Width : region.Width;
    }
}
