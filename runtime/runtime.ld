/* Joins the runtime's objects into one, with all code between two symbols, so that a sample
 * or a return address can be told to be ours. */
SECTIONS
{
    .text : {
        runtime_text_start = .;
        *(.text .text.*)
        runtime_text_end = .;
    }
}
