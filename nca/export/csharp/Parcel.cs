namespace Nca
{
    /// <summary>Exact quanta of some materials, and their heat. The default is empty.</summary>
    public unsafe struct Parcel
    {
        fixed long quanta[Native.Materials];
        long energy;

        /// <summary>In units of <see cref="Exported.Joules"/>. Set it, and the quanta, to restore a parcel that you saved.</summary>
        public long Energy
        {
            get => energy;
            set => energy = value;
        }

        /// <summary>The quanta of a material.</summary>
        public long this[MaterialId material]
        {
            get { fixed (long* own = quanta) return own[material.Index]; }
            set { fixed (long* own = quanta) own[material.Index] = value; }
        }

        /// <summary>The kg of one material, or by default of all.</summary>
        public double Mass(MaterialId material = default(MaterialId))
        {
            double kg = 0;
            for (int number = 0; number < Native.Materials; number++)
            {
                var each = new MaterialId(number);
                bool inPhase = material != MaterialId.None && material.Number < 0 && material.Phase == each.Phase;
                if (material == MaterialId.None || material == each || inPhase) kg += this[each] * each.Quantum;
            }
            return kg;
        }

        public static Parcel operator +(Parcel a, Parcel b)
        {
            for (int number = 0; number < Native.Materials; number++) a.quanta[number] += b.quanta[number];
            a.energy += b.energy;
            return a;
        }
    }
}
