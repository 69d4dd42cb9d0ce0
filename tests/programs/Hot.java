// One method that stays hot for a fraction of a second, however busy the machine is.
public class Hot {
    static int hotLoop(int value) {
        for (int i = 0; i < 100000; i++) value = value * 31 + i;
        return value;
    }

    public static void main(String[] arguments) {
        int result = 1;
        for (int round = 0; round < 1000; round++) result = hotLoop(result);
        System.out.println(result);
    }
}
