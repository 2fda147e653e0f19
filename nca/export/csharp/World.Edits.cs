using System;
using static System.Runtime.InteropServices.MemoryMarshal;
using static Nca.Native;
using static Nca.NcaException;

namespace Nca
{
    // Each edit takes one cell, or a span of them. Of many, none is made if any is refused, and a span
    // for their results may be left out.
    public sealed unsafe partial class World
    {
        /// <summary>Takes all that is in a cell, a door included, and leaves vacuum.</summary>
        public Parcel Dig(int x, int y)
        {
            Parcel dug;
            Check(nca_dig(handle, x, y, &dug));
            return dug;
        }

        public void Dig(ReadOnlySpan<Place> cells, Span<Parcel> dug = default(Span<Parcel>))
        {
            fixed (Place* at = &GetReference(cells))
            fixed (Parcel* to = &Optional(dug, cells.Length))
                Check(nca_dig_cells(handle, (int*)at, cells.Length, to));
        }

        /// <summary>Fills a cell with a solid, and pushes aside what was there.</summary>
        public void Build(int x, int y, MaterialId solid, double kelvin = RoomTemperature) =>
            Check(nca_build(handle, x, y, solid.Number, kelvin));

        public void Build(ReadOnlySpan<Place> cells, MaterialId solid, double kelvin = RoomTemperature)
        {
            fixed (Place* at = &GetReference(cells))
                Check(nca_build_cells(handle, (int*)at, cells.Length, solid.Number, kelvin));
        }

        /// <summary>Takes up to so many kg of a material, or by default of the cell's mix.</summary>
        public Parcel Take(int x, int y, double kg, MaterialId material = default(MaterialId))
        {
            Parcel taken;
            Check(nca_take(handle, x, y, kg, material.Number, &taken));
            return taken;
        }

        public void Take(ReadOnlySpan<Place> cells, double kg, MaterialId material, Span<Parcel> taken)
        {
            fixed (Place* at = &GetReference(cells))
            fixed (Parcel* to = &Optional(taken, cells.Length))
                Check(nca_take_cells(handle, (int*)at, cells.Length, kg, material.Number, to));
        }

        /// <summary>Returns what did not fit.</summary>
        public Parcel Put(int x, int y, Parcel parcel)
        {
            Check(nca_put(handle, x, y, &parcel, &parcel));
            return parcel;
        }

        /// <summary>Returns the kg that really came.</summary>
        public double Add(int x, int y, MaterialId material, double kg, double kelvin = RoomTemperature)
        {
            Check(nca_add(handle, x, y, material.Number, kg, kelvin, &kg));
            return kg;
        }

        public void Add(ReadOnlySpan<Place> cells, MaterialId material, double kg, double kelvin = RoomTemperature,
            Span<double> added = default(Span<double>))
        {
            fixed (Place* at = &GetReference(cells))
            fixed (double* to = &Optional(added, cells.Length))
                Check(nca_add_cells(handle, (int*)at, cells.Length, material.Number, kg, kelvin, to));
        }

        /// <summary>Returns the kg that really went.</summary>
        public double Remove(int x, int y, MaterialId material, double kg)
        {
            Check(nca_remove(handle, x, y, material.Number, kg, &kg));
            return kg;
        }

        public void Remove(ReadOnlySpan<Place> cells, MaterialId material, double kg, Span<double> removed = default(Span<double>))
        {
            fixed (Place* at = &GetReference(cells))
            fixed (double* to = &Optional(removed, cells.Length))
                Check(nca_remove_cells(handle, (int*)at, cells.Length, material.Number, kg, to));
        }

        /// <summary>Returns the kg that really moved.</summary>
        public double Pump(int x, int y, int toX, int toY, MaterialId material, double kg)
        {
            Check(nca_pump(handle, x, y, toX, toY, material.Number, kg, &kg));
            return kg;
        }

        /// <summary>Returns the joules that really came, within 1 to 6,000 K. Negative ones cool.</summary>
        public double AddHeat(int x, int y, double joules)
        {
            Check(nca_add_heat(handle, x, y, joules, &joules));
            return joules;
        }

        public void AddHeat(ReadOnlySpan<Place> cells, double joules, Span<double> added = default(Span<double>))
        {
            fixed (Place* at = &GetReference(cells))
            fixed (double* to = &Optional(added, cells.Length))
                Check(nca_add_heat_cells(handle, (int*)at, cells.Length, joules, to));
        }

        /// <summary>A match held to the cell. It needs <see cref="Exported.HasFire"/>.</summary>
        public void Ignite(int x, int y) => Check(nca_ignite(handle, x, y));

        public void Ignite(ReadOnlySpan<Place> cells)
        {
            fixed (Place* at = &GetReference(cells)) Check(nca_ignite_cells(handle, (int*)at, cells.Length));
        }

        /// <summary>An impulse in N s, rightward and downward. Not in the classic physics.</summary>
        public void Push(int x, int y, double px, double py) => Check(nca_push(handle, x, y, px, py));

        public void Push(ReadOnlySpan<Place> cells, double px, double py)
        {
            fixed (Place* at = &GetReference(cells)) Check(nca_push_cells(handle, (int*)at, cells.Length, px, py));
        }

        /// <summary>Seen from above. A negative height digs.</summary>
        public void RaiseGround(int x, int y, double metres) => Check(nca_raise_ground(handle, x, y, metres));

        public void RaiseGround(ReadOnlySpan<Place> cells, double metres)
        {
            fixed (Place* at = &GetReference(cells)) Check(nca_raise_ground_cells(handle, (int*)at, cells.Length, metres));
        }

        /// <summary>Writes to a plane that a process keeps, such as one of your own.</summary>
        public void SetPlane(int x, int y, string plane, int value) => Check(nca_set_plane(handle, x, y, Plane(plane), value));
    }
}
