using System;
using static System.Runtime.InteropServices.MemoryMarshal;
using static Nca.Native;
using static Nca.NcaException;

namespace Nca
{
    // Doors, standing flows, edges and watches.
    public sealed unsafe partial class World
    {
        /// <summary>A closed door. By default its leaf is the solid that is there, or else wood.</summary>
        public void AddDoor(int x, int y, MaterialId solid = default(MaterialId)) => Check(nca_add_door(handle, x, y, solid.Number));

        public void SetDoor(int x, int y, bool open) => Check(nca_set_door(handle, x, y, open ? 1 : 0));

        /// <summary>Null where there is no door.</summary>
        public bool? IsDoorOpen(int x, int y)
        {
            int open = nca_door(handle, x, y);
            return open == None ? (bool?)null : open != 0;
        }

        /// <summary>Returns how many there are, and writes the oldest that fit.</summary>
        public int GetDoors(Span<Place> doors)
        {
            fixed (Place* to = &GetReference(doors)) return nca_doors(handle, (int*)to, doors.Length);
        }

        /// <summary>It acts before each tick, at so many kg a game second. Returns its number.</summary>
        public int AddSource(int x, int y, MaterialId material, double rate, double kelvin = RoomTemperature)
        {
            int number;
            Check(nca_add_source(handle, x, y, material.Number, rate, kelvin, &number));
            return number;
        }

        public int AddDrain(int x, int y, MaterialId material, double rate)
        {
            int number;
            Check(nca_add_drain(handle, x, y, material.Number, rate, &number));
            return number;
        }

        public int AddPump(int x, int y, int toX, int toY, MaterialId material, double rate)
        {
            int number;
            Check(nca_add_pump(handle, x, y, toX, toY, material.Number, rate, &number));
            return number;
        }

        /// <summary>Negative watts cool.</summary>
        public int AddHeater(int x, int y, double watts)
        {
            int number;
            Check(nca_add_heater(handle, x, y, watts, &number));
            return number;
        }

        /// <summary>Of a source, a drain, a pump or a heater.</summary>
        public void SetRate(int number, double rate) => Check(nca_set_rate(handle, number, rate));

        public void RemoveSource(int number) => Check(nca_remove_source(handle, number));

        /// <summary>The kg or joules that it has really moved.</summary>
        public double SourceTotal(int number)
        {
            double moved;
            Check(nca_source_total(handle, number, &moved));
            return moved;
        }

        /// <summary>Returns how many there are, and writes the numbers of the oldest that fit.</summary>
        public int GetSources(Span<int> numbers)
        {
            fixed (int* to = &GetReference(numbers)) return nca_sources(handle, to, numbers.Length);
        }

        /// <summary>Opens it to space.</summary>
        public void OpenEdge(Edge side) => Check(nca_open_edge(handle, side, null, RoomTemperature));

        /// <summary>Opens it to an atmosphere of one gas.</summary>
        public void OpenEdge(Edge side, MaterialId gas, double pascals, double kelvin = RoomTemperature)
        {
            double* each = stackalloc double[Materials];
            for (int number = 0; number < Materials; number++) each[number] = number == gas.Index ? pascals : 0;
            Check(nca_open_edge(handle, side, each, kelvin));
        }

        /// <summary>Opens it to an atmosphere, with pascals for each of <see cref="Exported.Materials"/>.</summary>
        public void OpenEdge(Edge side, ReadOnlySpan<double> pascals, double kelvin = RoomTemperature)
        {
            if (pascals.Length != Materials) throw new ArgumentException($"{Materials} values are needed.", nameof(pascals));
            fixed (double* each = &GetReference(pascals)) Check(nca_open_edge(handle, side, each, kelvin));
        }

        /// <summary>In m/s into the map, at an edge that is open to an atmosphere. Inertial physics only.</summary>
        public void SetWind(Edge side, double speed) => Check(nca_set_wind(handle, side, speed));

        public void CloseEdge(Edge side) => Check(nca_close_edge(handle, side));

        /// <summary>An event each time that a temperature, a pressure or a mass goes above a level. Returns
        /// the watch's number.</summary>
        public int WatchAbove(int x, int y, Quantity quantity, double level) => Watch(x, y, quantity, 1, level);

        public int WatchBelow(int x, int y, Quantity quantity, double level) => Watch(x, y, quantity, 0, level);

        public void Unwatch(int number) => Check(nca_unwatch(handle, number));

        /// <summary>Takes the oldest events that fit, and returns how many.</summary>
        public int TakeEvents(Span<WatchEvent> events)
        {
            fixed (WatchEvent* to = &GetReference(events)) return nca_events(handle, to, events.Length);
        }

        int Watch(int x, int y, Quantity quantity, int above, double level)
        {
            int number;
            Check(nca_watch(handle, x, y, (int)quantity, above, level, &number));
            return number;
        }
    }
}
