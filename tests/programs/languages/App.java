// Spends its time in inner(), called by middle(), called by outer(), like the programs beside it.
public class App {
    static int inner(int value) {
        for (int i = 0; i < 10000; i++) value = value * 31 + i;
        return value;
    }

    static int middle(int value) {
        return inner(value) + 1;
    }

    static int outer(int value) {
        return middle(value) + 1;
    }

    public static void main(String[] arguments) {
        int value = 1;
        for (int round = 0; round < 80000; round++) value = outer(value);
        System.out.println(value);
    }
}
