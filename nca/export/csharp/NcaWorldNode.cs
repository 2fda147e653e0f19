// Written from the documentation of Godot 4. It has not been run in Godot.
using System;
using System.Runtime.InteropServices;
using Godot;
using Nca;

/// <summary>Steps a world, and shows it, at one pixel a cell.</summary>
[GlobalClass]
public partial class NcaWorldNode : Sprite2D
{
    byte[] pixels;
    Image image;
    ImageTexture picture;

    // Godot loads assemblies from memory, so .NET does not look beside them for the plug-in.
    static NcaWorldNode() =>
        NativeLibrary.SetDllImportResolver(typeof(World).Assembly, (name, assembly, paths) =>
            NativeLibrary.TryLoad(Built(PluginName), out IntPtr plugin) ? plugin : IntPtr.Zero);

    /// <summary>A file from c_save. If empty, the exported level.</summary>
    [Export(PropertyHint.File)]
    public string Level { get; set; } = "";

    /// <summary>Game seconds in a second.</summary>
    [Export(PropertyHint.Range, "0,4,0.1")]
    public double Speed { get; set; } = 1;

    [Export(PropertyHint.Range, "1,16")]
    public int Threads { get; set; } = 1;

    public World World { get; private set; }

    static string PluginName => OS.GetName() == "Windows" ? "nca.dll" : OS.GetName() == "macOS" ? "libnca.dylib" : "libnca.so";

    static string Built(string name) => System.IO.Path.Combine(AppContext.BaseDirectory, name);

    public override void _Ready()
    {
        World = World.Load(Godot.FileAccess.GetFileAsBytes(string.IsNullOrEmpty(Level) ? Built("NcaLevel.bytes") : Level));
        World.SetThreads(Threads);
        pixels = new byte[4 * World.Width * World.Height];
        image = Image.CreateFromData(World.Width, World.Height, false, Image.Format.Rgba8, pixels);
        Texture = picture = ImageTexture.CreateFromImage(image);
        TextureFilter = TextureFilterEnum.Nearest;
    }

    public override void _Process(double delta)
    {
        World.Advance(delta * Speed);
        if (!World.PaintChanges(pixels)) return;
        image.SetData(World.Width, World.Height, false, Image.Format.Rgba8, pixels);
        picture.Update(image);
    }

    public override void _Notification(int what)
    {
        if (what == NotificationPredelete) World?.Dispose();
    }
}
