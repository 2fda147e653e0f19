// Written by `nca export` from Native~/nca.h, which describes each of these.
using System;
using System.Runtime.InteropServices;

namespace Nca
{
$enums

    internal static unsafe class Native
    {
#if (UNITY_IOS || UNITY_WEBGL) && !UNITY_EDITOR
        const string Library = "__Internal";
#else
        const string Library = "nca";
#endif

$numbers
        public const double RoomTemperature = $room_temperature;

$functions
    }
}
