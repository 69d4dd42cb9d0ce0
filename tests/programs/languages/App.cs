// Spends its time in inner(), called by middle(), called by outer(), like the programs beside it.
using System.Runtime.CompilerServices;

static class App
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static int inner(int value)
    {
        for (int i = 0; i < 10000; i++) value = value * 31 + i;
        return value;
    }

    // A method with a loop always makes a frame.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static int middle(int value, int rounds)
    {
        for (int i = 0; i < rounds; i++) value = inner(value);
        return value;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int outer(int value, int rounds)
    {
        for (int i = 0; i < rounds; i++) value = middle(value, rounds);
        return value;
    }

    static void Main()
    {
        int value = 1;
        for (int round = 0; round < 15000; round++) value = outer(value, 2);
        System.Console.WriteLine(value);
    }
}
