// Stand-ins for what the component and the node use of their engines, so that they can be compiled
// against the library. This says nothing of how they behave there.
using System;
using System.Reflection;

namespace UnityEngine
{
    public class Object { public static void Destroy(Object doomed) { } }
    public class Component : Object { public bool TryGetComponent<T>(out T found) { found = default(T); return false; } }
    public class MonoBehaviour : Component { }
    public class DefaultExecutionOrder : Attribute { public DefaultExecutionOrder(int order) { } }
    public class TooltipAttribute : Attribute { public TooltipAttribute(string text) { } }
    public class MinAttribute : Attribute { public MinAttribute(float least) { } }
    public class RangeAttribute : Attribute { public RangeAttribute(float least, float most) { } }
    public class TextAsset : Object { public byte[] bytes; }
    public class Material : Object { public Texture2D mainTexture; }
    public class Renderer : Component { public Material material; }
    public class SpriteRenderer : Renderer { public Sprite sprite; }
    public static class Resources { public static T Load<T>(string path) => default(T); }
    public static class Time { public static float deltaTime; }
    public struct Rect { public Rect(float x, float y, float width, float height) { } }
    public struct Vector2 { public Vector2(float x, float y) { } }
    public enum TextureFormat { RGBA32 }
    public enum FilterMode { Point }
    public enum TextureWrapMode { Clamp }
    public enum SpriteMeshType { FullRect }

    public class Sprite : Object
    {
        public static Sprite Create(Texture2D texture, Rect rect, Vector2 pivot, float pixelsPerUnit, uint extrude, SpriteMeshType mesh) => null;
    }

    public class Texture2D : Object
    {
        public FilterMode filterMode;
        public TextureWrapMode wrapMode;
        public Texture2D(int width, int height, TextureFormat format, bool mipChain) { }
        public void LoadRawTextureData(byte[] data) { }
        public void Apply(bool updateMipmaps) { }
    }
}

namespace Godot
{
    public class GlobalClassAttribute : Attribute { }
    public class ExportAttribute : Attribute { public ExportAttribute(PropertyHint hint, string text = "") { } }
    public enum PropertyHint { File, Range }
    public static class OS { public static string GetName() => ""; }
    public class FileAccess { public static byte[] GetFileAsBytes(string path) => null; }

    public class Image
    {
        public enum Format { Rgba8 }
        public static Image CreateFromData(int width, int height, bool useMipmaps, Format format, byte[] data) => null;
        public void SetData(int width, int height, bool useMipmaps, Format format, byte[] data) { }
    }

    public class ImageTexture
    {
        public static ImageTexture CreateFromImage(Image image) => null;
        public void Update(Image image) { }
    }

    public class Sprite2D
    {
        public const long NotificationPredelete = 1;
        public enum TextureFilterEnum { Nearest }
        public ImageTexture Texture;
        public TextureFilterEnum TextureFilter;
        public virtual void _Ready() { }
        public virtual void _Process(double delta) { }
        public virtual void _Notification(int what) { }
    }

    // It is in .NET, but not in Mono.
    public static class NativeLibrary
    {
        public static void SetDllImportResolver(Assembly assembly, Func<string, Assembly, int?, IntPtr> resolver) { }
        public static bool TryLoad(string path, out IntPtr handle) { handle = IntPtr.Zero; return false; }
    }
}
