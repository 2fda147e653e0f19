using System;
using static Nca.Native;

namespace Nca
{
    /// <summary>A material, or all of one phase. A name converts to one, and the default is none.</summary>
    public readonly unsafe struct MaterialId : IEquatable<MaterialId>
    {
        static readonly Utf8.Lookup lookup = nca_material;
        readonly int fromNone;

        internal MaterialId(int number) => fromNone = number - Native.None;

        public static MaterialId None => default(MaterialId);

        /// <summary>To take, remove, pump, drain or read whatever gas is there.</summary>
        public static MaterialId AnyGas => new MaterialId(Native.AnyGas);

        public static MaterialId AnyLiquid => new MaterialId(Native.AnyLiquid);

        /// <summary>Its place in <see cref="Exported.Materials"/>, and in any span of one value for each.</summary>
        public int Number => fromNone + Native.None;

        public string Name =>
            this == None ? "none" : this == AnyGas ? "gas" : this == AnyLiquid ? "liquid" : Utf8.Read(nca_material_name(Number));

        public Phase Phase => this == AnyGas ? Phase.Gas : this == AnyLiquid ? Phase.Liquid : (Phase)nca_material_phase(Index);

        /// <summary>0xRRGGBB.</summary>
        public uint Colour => nca_material_colour(Number);

        /// <summary>In kg.</summary>
        public double Quantum => nca_quantum(Number);

        /// <summary>The kg in a full cell; for a gas, at one atmosphere and 293.15 K.</summary>
        public double FullMass => nca_full_mass(Number);

        /// <summary>Whether it can be built or added. If not, export again with --carry.</summary>
        public bool IsCarried => nca_carries(Number) != 0;

        /// <summary>Its kg in a cell, as a quantity to read or to watch.</summary>
        public Quantity Mass => (Quantity)Number;

        internal int Index => Number >= 0 ? Number : throw new NcaException(Status.BadMaterial, $"name one material, not \"{Name}\"");

        /// <summary>By Python's name, such as "carbon_dioxide", or "gas" or "liquid". Null is none.</summary>
        public static MaterialId Named(string name)
        {
            if (name == null) return None;
            var found = new MaterialId(Utf8.Find(name, lookup));
            if (found != None) return found;
            if (name == "gas" || name == "liquid") return name == "gas" ? AnyGas : AnyLiquid;
            throw new NcaException(Status.BadMaterial, $"there is no material \"{name}\"");
        }

        public static implicit operator MaterialId(string name) => Named(name);
        public static bool operator ==(MaterialId a, MaterialId b) => a.Equals(b);
        public static bool operator !=(MaterialId a, MaterialId b) => !a.Equals(b);
        public bool Equals(MaterialId other) => fromNone == other.fromNone;
        public override bool Equals(object other) => other is MaterialId && Equals((MaterialId)other);
        public override int GetHashCode() => fromNone;
        public override string ToString() => Name;
    }
}
