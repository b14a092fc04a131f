// Deep chains of inlined calls, through iterators and closures.
#[inline(never)]
fn nested_sum(count: u64) -> u64 {
    let squares: Vec<u64> = (0..count).map(|x| x * x).filter(|x| x % 3 == 1).collect();
    squares.iter().zip(squares.iter().skip(1)).map(|(a, b)| a ^ b).sum()
}

fn main() {
    std::process::exit(nested_sum(std::env::args().count() as u64 * 99) as i32);
}
