import java.util.Scanner;

/** A program to attach to: it answers each line of stdin. */
public class Doubler {
    public static void main(String[] args) {
        System.out.println(0);
        Scanner input = new Scanner(System.in);
        while (input.hasNextInt()) {
            int answer = input.nextInt() * 2;
            System.out.println(answer); // @answer
        }
    }
}
