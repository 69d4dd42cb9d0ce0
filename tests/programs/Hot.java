// One method that stays hot for a third of a second.
public class Hot {
    static int hotLoop(int value) {
        for (int i = 0; i < 100000; i++) value = value * 31 + i;
        return value;
    }

    public static void main(String[] arguments) {
        int result = 1;
        for (long end = System.currentTimeMillis() + 350; System.currentTimeMillis() < end; )
            result = hotLoop(result);
        System.out.println(result);
    }
}
