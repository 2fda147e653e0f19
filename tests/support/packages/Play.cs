// Plays the moves on its input, and prints its answers. __init__.py describes both.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using Nca;

static class Play
{
    static World world;
    static Parcel pocket;
    static Queue<string> words;

    static string Word => words.Dequeue();
    static int Int => int.Parse(Word);
    static double Real => double.Parse(Word, CultureInfo.InvariantCulture);
    static MaterialId Material => words.Peek() == "None" ? MaterialId.None : Word;
    static Edge Edge => Named<Edge>();
    static Quantity Quantity => words.Peek() == "water" ? Material.Mass : Named<Quantity>();
    static T Named<T>() => (T)Enum.Parse(typeof(T), Word.Replace("_", ""), true);
    static object[] All(params object[] values) => values;

    static void Main(string[] paths)
    {
        world = World.Load(File.ReadAllBytes(paths[0]));
        for (string line; (line = Console.ReadLine()) != null;)
        {
            words = new Queue<string>(line.Split(' '));
            string found;
            try { found = Shown(Edit(Word)); }
            catch (NcaException) { found = "refused"; }
            Console.WriteLine($"{found} {world.Checksum():x16}");
        }
    }

    static string Shown(object value)
    {
        if (value is Parcel) return Shown(All(Exported.Materials.Select(m => ((Parcel)value)[m]), ((Parcel)value).Energy));
        if (value is IEnumerable) return string.Join(" ", ((IEnumerable)value).Cast<object>().Select(Shown));
        if (value is Place) return $"{((Place)value).X} {((Place)value).Y}";
        if (value is double || value is float) return Convert.ToDouble(value).ToString("G17", CultureInfo.InvariantCulture);
        return $"{value}";
    }

    static Parcel Kept(Parcel parcel)
    {
        pocket += parcel;
        return parcel;
    }

    static object Edit(string move)
    {
        switch (move)
        {
            case "dig": return Kept(world.Dig(Int, Int));
            case "take": return Kept(world.Take(Int, Int, Real, Material));
            case "put": return pocket = world.Put(Int, Int, pocket);
            case "add": return world.Add(Int, Int, Material, Real, Real);
            case "remove": return world.Remove(Int, Int, Material, Real);
            case "pump": return world.Pump(Int, Int, Int, Int, Material, Real);
            case "add_heat": return world.AddHeat(Int, Int, Real);
            case "add_source": return world.AddSource(Int, Int, Material, Real, Real);
            case "add_drain": return world.AddDrain(Int, Int, Material, Real);
            case "add_pump": return world.AddPump(Int, Int, Int, Int, Material, Real);
            case "add_heater": return world.AddHeater(Int, Int, Real);
            case "many": return Many(Word, Word.Split(',').Select(int.Parse).ToArray());
            case "build": world.Build(Int, Int, Material, Real); break;
            case "ignite": world.Ignite(Int, Int); break;
            case "push": world.Push(Int, Int, Real, Real); break;
            case "raise_ground": world.RaiseGround(Int, Int, Real); break;
            case "add_door": world.AddDoor(Int, Int, Material); break;
            case "set_door": world.SetDoor(Int, Int, Int != 0); break;
            case "set_rate": world.SetRate(Int, Real); break;
            case "remove_source": world.RemoveSource(Int); break;
            case "close_edge": world.CloseEdge(Edge); break;
            case "unwatch": world.Unwatch(Int); break;
            case "step": world.Step(Int); break;
            case "open_edge":
                Edge side = Edge;
                world.OpenEdge(side, Material, Real, Real);
                world.SetWind(side, Real);
                break;
            case "reload":
                using (var old = world) world = World.Load(old.Save());
                world.SetThreads(1 + (int)world.Tick % 3);
                return world.Tick;
            case "events":
                var events = new WatchEvent[1000];
                return events.Take(world.TakeEvents(events)).Select(e => All(e.Tick, e.Watch, e.X, e.Y, e.Value));
            case "fixtures":
                var doors = new Place[world.GetDoors(new Place[0])];
                var sources = new int[world.GetSources(new int[0])];
                world.GetDoors(doors);
                world.GetSources(sources);
                return All(doors.Select(d => All(d, world.IsDoorOpen(d.X, d.Y).Value ? 1 : 0)), sources.Select(n => All(n, world.SourceTotal(n))));
            case "rooms":
                var rooms = new Room[world.GetRooms(new Room[0])];
                var labels = new int[world.Width * world.Height];
                world.GetRooms(rooms, labels);
                return All(rooms.Select(r => All(r.Bounds.X, r.Bounds.Y, r.Bounds.Width, r.Bounds.Height, r.FirstX, r.Cells)), labels);
            case "books":
                var books = Enumerable.Range(0, 3).Select(_ => new Total[Exported.MaterialCount + 1]).ToArray();
                world.GetTotals(books[0]);
                world.GetLedger(books[1]);
                world.GetLedger(books[2], Named<Cause>());
                return books.Select(totals => totals.Select(total => total.Exact));
            case "read": return Read(Quantity, new Region(Int, Int, Int, Int));
            default: return At(move, Int, Int);
        }
        return null;
    }

    static object Many(string move, int[] flat)
    {
        var cells = Enumerable.Range(0, flat.Length / 2).Select(i => new Place(flat[2 * i], flat[2 * i + 1])).ToArray();
        var parcels = new Parcel[cells.Length];
        var amounts = new double[cells.Length];
        switch (move)
        {
            case "dig": world.Dig(cells, parcels); return parcels;
            case "take": world.Take(cells, Real, Material, parcels); return parcels;
            case "add": world.Add(cells, Material, Real, Real, amounts); return amounts;
            case "remove": world.Remove(cells, Material, Real, amounts); return amounts;
            case "add_heat": world.AddHeat(cells, Real, amounts); return amounts;
            case "build": world.Build(cells, Material, Real); return null;
            case "ignite": world.Ignite(cells); return null;
            case "push": world.Push(cells, Real, Real); return null;
            case "raise_ground": world.RaiseGround(cells, Real); return null;
        }
        throw new ArgumentException(move);
    }

    static object Read(Quantity quantity, Region region)
    {
        var doubles = new double[region.Width * region.Height];
        var upsideDown = new float[doubles.Length];
        world.Read(quantity, region, doubles);
        world.Read(quantity, region, upsideDown, bottomUp: true);
        var rows = Enumerable.Range(0, region.Height).Reverse().Select(y => upsideDown.Skip(y * region.Width).Take(region.Width));
        return All(doubles, rows, world.Value(region.X, region.Y, quantity));
    }

    static object At(string move, int x, int y)
    {
        switch (move)
        {
            case "watch":
                Quantity quantity = Quantity;
                return Int != 0 ? world.WatchAbove(x, y, quantity, Real) : world.WatchBelow(x, y, quantity, Real);
            case "cell":
                return All(world.Cell(x, y).Mass(), world.Mass(x, y, "water"), world.Temperature(x, y), world.Pressure(x, y),
                    world.Burning(x, y), world.MaterialAt(x, y).Number, world.SolidAt(x, y).Number);
            case "plane":
                string name = Word;
                world.SetPlane(x, y, name, Int);
                return world.PlaneValue(x, y, name);
            case "room":
                double[] kg = new double[Exported.MaterialCount], gases = new double[Exported.MaterialCount];
                Room? found = world.RoomAt(x, y, kg, gases);
                if (found == null) return null;
                Room room = found.Value;
                var cells = new Place[room.Cells];
                world.GetRoomCells(x, y, cells);
                return All(room.Volume, room.GasVolume, room.Pressure, room.Temperature,
                    kg[MaterialId.Named("water").Number], gases[MaterialId.Named("steam").Number], cells);
        }
        throw new ArgumentException(move);
    }
}
