// Written from Unity's documentation. It has not been run in Unity.
using UnityEngine;

namespace Nca
{
    /// <summary>Steps a world, and keeps a texture of it. On a Quad, or with a SpriteRenderer, it shows it.</summary>
    [DefaultExecutionOrder(-100)] // so that other scripts find the world in their own Awake
    public sealed class NcaWorldBehaviour : MonoBehaviour
    {
        [Tooltip("A .bytes file from c_save. If empty, the exported level.")]
        public TextAsset level;

        [Tooltip("Game seconds in a second.")]
        [Min(0)]
        public float speed = 1;

        [Range(1, 16)]
        public int threads = 1;

        byte[] pixels;
        Sprite sprite;

        public World World { get; private set; }

        public Texture2D Texture { get; private set; }

        void Awake()
        {
            World = World.Load((level != null ? level : Resources.Load<TextAsset>("NcaLevel")).bytes);
            World.SetThreads(threads);
            pixels = new byte[4 * World.Width * World.Height];
            Texture = new Texture2D(World.Width, World.Height, TextureFormat.RGBA32, false)
            {
                filterMode = FilterMode.Point,
                wrapMode = TextureWrapMode.Clamp,
            };
            if (TryGetComponent(out SpriteRenderer sprites))
            {
                var whole = new Rect(0, 0, World.Width, World.Height);
                float cellsInAUnit = 1 / (float)Exported.CellSize;
                sprites.sprite = sprite = Sprite.Create(Texture, whole, new Vector2(0.5f, 0.5f), cellsInAUnit, 0, SpriteMeshType.FullRect);
            }
            else if (TryGetComponent(out Renderer other))
                other.material.mainTexture = Texture;
        }

        void Update() => World.Advance(Time.deltaTime * speed);

        // After every Update, so that this frame's edits show.
        void LateUpdate()
        {
            if (!World.PaintChanges(pixels, bottomUp: true)) return;
            Texture.LoadRawTextureData(pixels);
            Texture.Apply(false);
        }

        void OnDestroy()
        {
            World?.Dispose();
            Destroy(sprite);
            Destroy(Texture);
        }
    }
}
